#include "cli/questions/watch_board.h"

#include "approver/question_text.h"
#include "base/os/terminal.h"
#include "cli/log/view.h"

static const struct {
    const char *outcome, *words;
} outcomes[] = {
    {"allow", "was allowed"},
    {"read", "was allowed, for reading only"},
    {"deny", "was denied"},
    {"settled", "was settled by a change of rules"},
};

static const char *text_of(const json_t *object, const char *member) {
    const char *text = json_string_value(json_object_get(object, member));
    return text ? text : "";
}

status watch_board_open(board_style style, bool colour, watch_board *out) {
    *out =
        (watch_board){.style = style, .colour = colour, .questions = json_array(), .proxies = json_object()};
    return out->questions && out->proxies ? STATUS_OK : failure_memory();
}

void watch_board_free(watch_board *self) {
    json_decref(TAKE(self->questions));
    json_decref(TAKE(self->proxies));
    buffer_free(&self->lines);
}

void watch_board_say(watch_board *self, const char *format, ...) {
    if (self->style == BOARD_JSON)
        return;
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(buffer_free) buffer line = {0};
    buffer_vprintf(&line, format, arguments);
    terminal_escape(buffer_view(&line), &self->lines);
    buffer_put_byte(&self->lines, '\n');
    va_end(arguments);
}

static void say_question(watch_board *self, const json_t *question) {
    buffer_printf(&self->lines, "Question %s: ", text_of(question, "id"));
    question_text_program(question, &self->lines);
    buffer_put_text(&self->lines, " asks for ");
    question_text_destination(question, &self->lines);
    buffer_put_text(&self->lines, *text_of(question, "method") ? " " : "");
    question_text_request(question, SIZE_MAX, &self->lines);
    if (*text_of(question, "summary") || *text_of(question, "arguments"))
        buffer_put_text(&self->lines, "\n  Action: ");
    question_text_action(question, SIZE_MAX, &self->lines);
    buffer_put_byte(&self->lines, '\n');
    const json_t *warnings = json_object_get(question, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        watch_board_say(self, "  Warning: %s", text_of(json_array_get(warnings, i), "text"));
}

// Questions that come together ring once.
static void ring(watch_board *self) {
    if (self->style == BOARD_PROMPTS && !slice_contains(buffer_view(&self->lines), '\a'))
        buffer_put_byte(&self->lines, '\a');
}

static status add_question(watch_board *self, json_t *question) {
    for (size_t i = 0; i < json_array_size(self->questions); i++) {
        const json_t *known = json_array_get(self->questions, i);
        if (!question_is_same(known, question))
            continue;
        if (!json_member_number(known, "waiting") && json_member_number(question, "waiting"))
            ring(self);
        return json_array_set(self->questions, i, question) ? failure_memory() : STATUS_OK;
    }
    ring(self);
    if (self->style == BOARD_JSON) {
        TRY(json_write(question, &self->lines));
        buffer_put_byte(&self->lines, '\n');
    } else if (self->style == BOARD_TEXT) {
        say_question(self, question);
    }
    return json_array_append(self->questions, question) ? failure_memory() : STATUS_OK;
}

static void drop_questions(watch_board *self, const json_t *event) {
    const char *words = "is no longer asked about";
    for (size_t i = 0; i < COUNT(outcomes); i++)
        if (strcmp(text_of(event, "outcome"), outcomes[i].outcome) == 0)
            words = outcomes[i].words;
    for (size_t i = json_array_size(self->questions); i-- > 0;) {
        if (!question_is_ended_by(json_array_get(self->questions, i), event))
            continue;
        CLEANUP(buffer_free) buffer destination = {0};
        question_text_destination(json_array_get(self->questions, i), &destination);
        watch_board_say(self, "%s %s.", buffer_text(&destination), words);
        json_array_remove(self->questions, i);
    }
}

status watch_board_apply(watch_board *self, const json_t *event) {
    slice type = slice_of(text_of(event, "type"));
    const char *session = text_of(event, "session");
    const json_t *proxy = json_object_get(self->proxies, session);
    drop_questions(self, event);
    if (slice_is(type, "question")) {
        TRY(add_question(self, json_object_get(event, "question")));
    } else if (slice_is(type, "traffic")) {
        log_view_describe(json_object_get(event, "record"), self->colour, &self->lines);
        buffer_put_byte(&self->lines, '\n');
    } else if (slice_is(type, "started")) {
        json_object_set(self->proxies, session, json_object_get(event, "proxy"));
    } else if (slice_is(type, "ready")) {
        watch_board_say(self, "Watching stile %s in %s", text_of(proxy, "kind"), text_of(proxy, "project"));
    } else if (slice_is(type, "away") && json_is_true(json_object_get(event, "away")) &&
               self->style == BOARD_PROMPTS) {
        watch_board_say(self,
                        "A question went unanswered, so nothing in %s waits for you until you press a key.",
                        text_of(proxy, "project"));
    } else if (slice_is(type, "stopped")) {
        watch_board_say(self, "Stopped: stile %s in %s", text_of(proxy, "kind"), text_of(proxy, "project"));
        json_object_del(self->proxies, session);
    }
    return buffer_status(&self->lines);
}

void watch_board_skip(watch_board *self) {
    if (json_array_append(self->questions, json_array_get(self->questions, 0)) == 0)
        json_array_remove(self->questions, 0);
}

void watch_board_render_heading(const watch_board *self, panel *out) {
    const json_t *question = json_array_get(self->questions, 0);
    CLEANUP(buffer_free) buffer text = {0};
    if (question) {
        const json_t *proxy = json_object_get(self->proxies, text_of(question, "session"));
        buffer_printf(&text, "Question %s in ", text_of(question, "id"));
        terminal_escape(slice_of(text_of(proxy, "project")), &text);
    } else if (json_object_size(self->proxies)) {
        buffer_put_text(&text, "No open questions. Press q to quit.");
    } else {
        buffer_put_text(&text, "No proxy is running yet; `stile serve` starts one. Press q to quit.");
    }
    if (json_array_size(self->questions) > 1)
        buffer_printf(&text, " (%zu more; Tab shows the next)", json_array_size(self->questions) - 1);
    panel_put_whole(out, NULL, SLICE(" "));
    panel_end_row(out);
    panel_put_words(out, "2", buffer_view(&text));
    panel_end_row(out);
}
