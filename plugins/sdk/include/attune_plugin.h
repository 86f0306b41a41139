/* The plugin ABI of attune. A plugin is a shared library that exports one symbol:
 *
 *     const attune_plugin_table attune_plugin = { .abi_version = ATTUNE_ABI_VERSION, ... };
 *
 * Threads:   all calls come on one thread, one at a time. A plugin may have threads of its own,
 *            but they must not use a turn.
 * Lifetimes: a turn, and bytes that go either way, last until the function that was given them
 *            returns. Each side copies what it keeps, and neither frees the other's memory.
 * Encoding:  topics, names and errors are UTF-8 with no final NUL. A state is the plugin's own
 *            affair. All else is MessagePack, whose maps are described in docs/plugins.md. */

#ifndef ATTUNE_PLUGIN_H
#define ATTUNE_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ATTUNE_ABI_VERSION 1

typedef struct attune_bytes {
    const uint8_t *data;
    size_t size;
} attune_bytes;

typedef uint32_t attune_status;
#define ATTUNE_OK 0
/* From `message` or `command`: this one input is refused. From the others: as ATTUNE_FATAL. */
#define ATTUNE_ERROR 1
/* The plugin is unsound, and is to be started again from its last checkpoint. */
#define ATTUNE_FATAL 2

/* One call of a plugin, and all that it can do to the world. */
typedef struct attune_turn attune_turn;
struct attune_turn {
    void *host;
    /* On the clock of the messages' `captured_ns`, and 0 before the first `tick`. It never goes back. */
    int64_t now_ns;
    /* Gives the call's result or, if its status will not be ATTUNE_OK, the text of its error. */
    void (*answer)(const attune_turn *, attune_bytes result);
    /* From `message`, `tick` and `command`. The topic is a declared one, and the message a map. */
    void (*publish)(const attune_turn *, attune_bytes topic, attune_bytes message);
    /* Whether anything subscribes to this output. */
    bool (*wants)(const attune_turn *, attune_bytes topic);
    /* Asks for one `tick`, in place of any that was asked for before. */
    void (*wake_at)(const attune_turn *, int64_t time_ns);
    /* Has the state saved as soon as this call returns. */
    void (*checkpoint)(const attune_turn *);
    /* Shows the plugin as waiting, for this reason, until it is given an empty one. */
    void (*trouble)(const attune_turn *, attune_bytes reason);
};

/* Any function but `describe` may be NULL. */
typedef struct attune_plugin_table {
    /* First in every version of this table. */
    uint32_t abi_version;
    /* Answers with the descriptor. Called with nil, and then with the settings that will be used. */
    attune_status (*describe)(const attune_turn *, attune_bytes settings);
    /* Sets `*self`. The setup has `name`, `source`, `live`, `folder`, `base` and `settings`. */
    attune_status (*create)(void **self, const attune_turn *, attune_bytes setup);
    attune_status (*message)(void *self, const attune_turn *, attune_bytes topic, attune_bytes message);
    /* Called once after `create` and any `restore`, and from then on as `wake_at` asks. */
    attune_status (*tick)(void *self, const attune_turn *);
    /* Gets declared commands only. Answers with any value, or not at all for nil. */
    attune_status (*command)(void *self, const attune_turn *, attune_bytes name, attune_bytes args);
    /* Answers with all that has been learned. */
    attune_status (*save)(void *self, const attune_turn *);
    /* Gets only state versions that the descriptor lists. After an error, the state is kept on disk. */
    attune_status (*restore)(void *self, const attune_turn *, uint32_t version, attune_bytes state);
    /* The last call after a `create` that succeeded. A plugin that is killed does not get it. */
    void (*destroy)(void *self);
} attune_plugin_table;

__attribute__((visibility("default"))) extern const attune_plugin_table attune_plugin;

#ifdef __cplusplus
}
#endif

#endif
