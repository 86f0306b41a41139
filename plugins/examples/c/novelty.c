/* Gets used to what the camera sees, with no teacher, and says how surprising each frame is:
 *
 *     attune echo novelty/
 */

#include <stdlib.h>

#include "attune_pack.h"

enum { WIDTH = 16, HEIGHT = 12, CELLS = WIDTH * HEIGHT };

typedef struct {
    struct { double frames, mean[CELLS], variance[CELLS]; } learned;
    double memory_frames;
} learner;

static attune_status describe(const attune_turn *turn, attune_bytes settings) {
    (void)settings;
    attune_buffer buffer;
    turn->answer(turn, attune_pack(&buffer,
        "{name: s, version: s, about: s,"
        " inputs: [{topic: s, width: i, height: i, format: s, max_rate_hz: f}],"
        " outputs: [{topic: s, class: s}],"
        " commands: [{name: s, about: s, teaches: b}],"
        " settings: {memory_frames: i}, state_version: i, state_holds_pixels: b}",
        "novelty", "0.1.0", "Says how surprising each frame is",
        "frames/{source}", WIDTH, HEIGHT, "grey", 10.0,
        /* What takes pixels has to say which of its outputs anybody may read. */
        "{name}/{source}", "results",
        "forget", "Starts anew", true,
        300, 1, true));
    return ATTUNE_OK;
}

static attune_status create(void **made, const attune_turn *turn, attune_bytes setup) {
    double memory_frames = attune_number(attune_get(attune_get(setup, "settings"), "memory_frames"));
    if (!(memory_frames >= 1)) return attune_error(turn, "`memory_frames` must be at least 1");
    learner *self = *made = calloc(1, sizeof *self);
    if (!self) return attune_error(turn, "out of memory");
    self->memory_frames = memory_frames;
    return ATTUNE_OK;
}

static attune_status message(void *plugin, const attune_turn *turn, attune_bytes topic, attune_bytes frame) {
    (void)topic;
    learner *self = plugin;
    attune_bytes pixels = attune_content(attune_get(attune_get(frame, "value"), "pixels"));
    if (pixels.size != CELLS) return attune_error(turn, "that is not a frame");

    /* Each cell keeps a running mean and variance. Surprise is the distance from them, in deviations. */
    double rate = 1 / fmin(++self->learned.frames, self->memory_frames), squares = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        double *mean = &self->learned.mean[cell], *variance = &self->learned.variance[cell];
        double error = pixels.data[cell] - *mean;
        squares += error * error / (*variance + 25);
        *mean += rate * error;
        *variance = (1 - rate) * (*variance + rate * error * error);
    }
    attune_buffer buffer;
    turn->publish(turn, attune_text("{name}/{source}"), attune_pack(&buffer,
        "{captured_ns: I, surprise: f, frames: I}",
        attune_integer(attune_get(frame, "captured_ns")), sqrt(squares / CELLS), (int64_t)self->learned.frames));
    return ATTUNE_OK;
}

static attune_status command(void *plugin, const attune_turn *turn, attune_bytes name, attune_bytes args) {
    (void)turn, (void)name, (void)args;
    learner *self = plugin;
    memset(&self->learned, 0, sizeof self->learned);
    return ATTUNE_OK;
}

static attune_status save(void *plugin, const attune_turn *turn) {
    learner *self = plugin;
    turn->answer(turn, (attune_bytes){(const uint8_t *)&self->learned, sizeof self->learned});
    return ATTUNE_OK;
}

static attune_status restore(void *plugin, const attune_turn *turn, uint32_t version, attune_bytes state) {
    (void)version;
    learner *self = plugin;
    if (state.size != sizeof self->learned) return attune_error(turn, "the state has the wrong size");
    memcpy(&self->learned, state.data, state.size);
    return ATTUNE_OK;
}

const attune_plugin_table attune_plugin = {
    .abi_version = ATTUNE_ABI_VERSION,
    .describe = describe,
    .create = create,
    .message = message,
    .command = command,
    .save = save,
    .restore = restore,
    .destroy = free,
};
