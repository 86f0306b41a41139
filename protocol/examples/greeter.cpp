// A behaviour engine: greets who comes, and mirrors the expression of the nearest person.
// It needs nothing of attune's, only Debian's libzmq3-dev and libmsgpack-cxx-dev.
//
//     c++ -std=c++17 greeter.cpp -lzmq -o greeter && ./greeter [ENDPOINT]

#include <array>
#include <cstdint>
#include <iostream>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <msgpack.hpp>
#include <zmq.h>

using namespace std::literals;

// Each struct names only the keys that this engine reads.
struct Emotion {
    std::string label;
    MSGPACK_DEFINE_MAP(label);
};

struct Face {
    std::array<float, 4> box;
    std::optional<Emotion> emotion;
    MSGPACK_DEFINE_MAP(box, emotion);

    float width() const { return box[2] - box[0]; }
};

struct Person {
    std::optional<Face> face;
    MSGPACK_DEFINE_MAP(face);
};

struct People {
    std::vector<Person> people;
    MSGPACK_DEFINE_MAP(people);
};

struct Event {
    std::string run, kind;
    std::uint64_t seq;
    std::optional<std::string> person;
    MSGPACK_DEFINE_MAP(run, kind, seq, person);
};

void check(int result) {
    if (result < 0) throw std::runtime_error(zmq_strerror(zmq_errno()));
}

void* subscribe(void* context, const char* endpoint, std::string_view prefix, int newest_only) {
    void* socket = zmq_socket(context, ZMQ_SUB);
    check(zmq_setsockopt(socket, ZMQ_CONFLATE, &newest_only, sizeof newest_only));
    check(zmq_setsockopt(socket, ZMQ_SUBSCRIBE, prefix.data(), prefix.size()));
    check(zmq_connect(socket, endpoint));
    return socket;
}

// A message is its topic, a NUL byte and a MessagePack map.
template <typename Message>
Message receive(void* socket) {
    zmq_msg_t message;
    zmq_msg_init(&message);
    check(zmq_msg_recv(&message, socket, 0));
    std::string_view bytes(static_cast<char*>(zmq_msg_data(&message)), zmq_msg_size(&message));
    bytes.remove_prefix(bytes.find('\0') + 1);
    auto map = msgpack::unpack(bytes.data(), bytes.size());
    zmq_msg_close(&message);
    return map->as<Message>();
}

class Greeter {
public:
    void hear(const Event& event) {
        if (!run.empty() && run != event.run) {
            std::cout << "the robot has restarted" << std::endl;
            for (auto& [kind, seq] : next_seq) seq = 0;
        }
        run = event.run;
        auto& expected = next_seq.try_emplace(event.kind, event.seq).first->second;
        if (event.seq > expected) {
            std::cout << "missed " << event.seq - expected << " " << event.kind << std::endl;
        }
        expected = event.seq + 1;
        if (event.kind == "arrived") std::cout << "hello " << event.person.value() << std::endl;
        if (event.kind == "left") std::cout << "goodbye " << event.person.value() << std::endl;
    }

    void see(const People& seen) {
        const Face* nearest = nullptr;
        for (const auto& [face] : seen.people) {
            if (face && (!nearest || face->width() > nearest->width())) nearest = &*face;
        }
        if (nearest && nearest->emotion && nearest->emotion->label != shown) {
            shown = nearest->emotion->label;
            std::cout << "looking " << shown << std::endl;
        }
    }

private:
    std::string run, shown;
    std::map<std::string, std::uint64_t> next_seq;
};

int main(int count, char** arguments) try {
    const char* endpoint = count > 1 ? arguments[1] : "tcp://127.0.0.1:7400";
    void* context = zmq_ctx_new();
    void* events = subscribe(context, endpoint, "events/", false);
    void* people = subscribe(context, endpoint, "people/camera\0"sv, true);
    zmq_pollitem_t sockets[] = {{events, 0, ZMQ_POLLIN, 0}, {people, 0, ZMQ_POLLIN, 0}};
    for (Greeter greeter;;) {
        check(zmq_poll(sockets, 2, -1));
        if (sockets[0].revents) greeter.hear(receive<Event>(events));
        if (sockets[1].revents) greeter.see(receive<People>(people));
    }
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << std::endl;
    return 1;
}
