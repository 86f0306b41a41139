/* Counts its lessons, and misbehaves on command. Compile-time flags make its other versions. */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "attune_pack.h"

#ifndef VERSION
#define VERSION "1"
#endif
#ifndef STATE_VERSION
#define STATE_VERSION 1
#endif
#ifndef TIMEOUT_S
#define TIMEOUT_S 30.0
#endif
#ifndef ABI
#define ABI ATTUNE_ABI_VERSION
#endif
#ifndef ENTRY
#define ENTRY attune_plugin
#endif
#ifndef ON_CREATE
#define ON_CREATE
#endif
#ifndef ON_MESSAGE
#define ON_MESSAGE
#endif

static int lessons;
static char fault[32];
static attune_buffer buffer;

static attune_status describe(const attune_turn *turn, attune_bytes settings) {
    turn->answer(turn, attune_pack(&buffer,
        "{name: s, version: s, state_version: i, inputs: [{topic: s, width: i}],"
        " outputs: [{topic: s, class: s}], limits: {memory_mb: i, call_timeout_s: f},"
        " commands: [{name: s, teaches: b}, {name: s}, {name: s}, {name: s}, {name: s}]}",
        "counter", VERSION, STATE_VERSION, "frames/{source}", 64, "count/{name}", "results", 100, TIMEOUT_S,
        "teach", true, "hint", "count", "fail", "read"));
    return ATTUNE_OK;
}

static attune_status create(void **self, const attune_turn *turn, attune_bytes setup) {
    ON_CREATE;
    return ATTUNE_OK;
}

static attune_status message(void *self, const attune_turn *turn, attune_bytes topic, attune_bytes frame) {
    ON_MESSAGE;
    attune_bytes output = attune_text("count/{name}"), is = attune_text(fault);
    attune_bytes count = attune_pack(&buffer, "{lessons: i, version: s}", lessons, VERSION);
    if (attune_is(is, "segfault")) *(volatile int *)NULL = 1;
    if (attune_is(is, "abort")) abort();
    if (attune_is(is, "exit")) exit(3);
    if (attune_is(is, "garbage")) turn->publish(turn, output, attune_text("\x83\xc1 garbage"));
    if (attune_is(is, "undeclared")) turn->publish(turn, attune_text("people/camera"), count);
    if (attune_is(is, "pixels")) turn->publish(turn, output, frame);
    if (attune_is(is, "memory")) memset(self = malloc(110 << 20), 1, 110 << 20), printf("%p\n", self);
    while (attune_is(is, "hang")) sleep(1);
    while (attune_is(is, "flood")) turn->publish(turn, output, count);
    while (attune_is(is, "chatter")) printf("%060000d\n", 0);
    turn->publish(turn, output, count);
    return ATTUNE_OK;
}

static attune_status command(void *self, const attune_turn *turn, attune_bytes name, attune_bytes args) {
    lessons += attune_is(name, "teach") || attune_is(name, "hint");
    attune_bytes how = attune_content(attune_get(args, "how")), x = attune_get(args, "x");
    if (attune_is(name, "fail")) snprintf(fault, sizeof fault, "%.*s", (int)how.size, how.data);
    if (attune_is(name, "read"))
        turn->answer(turn, attune_pack(&buffer, "[f, I]", attune_number(x), attune_integer(x)));
    else
        turn->answer(turn, attune_pack(&buffer, "i", lessons));
    return ATTUNE_OK;
}

static attune_status save(void *self, const attune_turn *turn) {
    turn->answer(turn, (attune_bytes){(const uint8_t *)&lessons, sizeof lessons});
    return ATTUNE_OK;
}

static attune_status restore(void *self, const attune_turn *turn, uint32_t version, attune_bytes state) {
    if (state.size != sizeof lessons) return attune_error(turn, "wrong size");
    memcpy(&lessons, state.data, sizeof lessons);
    return ATTUNE_OK;
}

const attune_plugin_table ENTRY = {ABI, describe, create, message, NULL, command, save, restore, NULL};
