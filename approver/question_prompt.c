#include "approver/question_prompt.h"

#include "approver/question_text.h"
#include "base/os/terminal.h"

// Milliseconds for which keys are ignored. Longer than a person takes to notice a change, and than a held key
// takes to repeat.
enum { PAUSE = 700 };
enum { PATH_ROWS = 4, DOMAIN_KEY = 'w' };

#define BOLD "1"
#define FAINT "2"
#define INVERSE "7"
#define WARNING "1;33"

static const struct {
    char key;
    const char *name, *label, *style;
} verdicts[] = {
    {'y', "allow", "allow", "1;32"},
    {'r', "read", "read only", "1;36"},
    {'n', "deny", "deny", "1;31"},
};

enum { SPAN_ONCE, SPAN_SESSION, SPAN_TIME, SPAN_PROJECT, SPAN_ALWAYS };

static const struct {
    char key;
    const char *name, *phrase;
} spans[] = {
    [SPAN_ONCE] = {'o', "once", "once"},       [SPAN_SESSION] = {'s', "session", "for this session"},
    [SPAN_TIME] = {'t', "time", "for "},       [SPAN_PROJECT] = {'p', "project", "for this project"},
    [SPAN_ALWAYS] = {'a', "always", "always"},
};

static const char *const durations[] = {"1h", "8h", "1d", "5m", "15m"};

static bool offers_span(const question_prompt *self, size_t span) {
    for (size_t i = 0; i < COUNT(verdicts); i++)
        if (question_offers(self->question, verdicts[i].name, spans[span].name))
            return true;
    return false;
}

static bool offers_verdict(const question_prompt *self, size_t verdict) {
    return question_offers(self->question, verdicts[verdict].name, spans[self->span].name);
}

// Empty unless it can be chosen now.
static slice offered_domain(const question_prompt *self) {
    return json_view(self->span == SPAN_ONCE ? NULL : json_object_get(self->question, "domain"));
}

static const char *span_word(const question_prompt *self, size_t span) {
    return span == SPAN_TIME ? durations[self->duration] : spans[span].name;
}

void question_prompt_pause(question_prompt *self, milliseconds now) {
    self->paused_until = now + PAUSE;
}

milliseconds question_prompt_pause_left(const question_prompt *self, milliseconds now) {
    return self->paused_until > now ? self->paused_until - now : 0;
}

void question_prompt_show(question_prompt *self, json_t *question, milliseconds now) {
    json_t *before = self->question;
    self->question = json_incref(question);
    if (!question_is_same(before, question)) {
        self->wants_once = self->wants_once && question_prompt_pause_left(self, now);
        if (before)
            question_prompt_pause(self, now);
        self->span = offers_span(self, SPAN_SESSION) && !(self->wants_once && offers_span(self, SPAN_ONCE))
                         ? SPAN_SESSION
                         : SPAN_ONCE;
        self->duration = 0;
        self->whole_domain = false;
    }
    json_decref(before);
}

void question_prompt_free(question_prompt *self) {
    json_decref(TAKE(self->question));
}

static void render_asker(const json_t *question, panel *out) {
    CLEANUP(buffer_free) buffer text = {0};
    question_text_program(question, &text);
    buffer_put_text(&text, " asks");
    json_int_t waiting = json_integer_value(json_object_get(question, "waiting"));
    if (waiting > 1)
        buffer_printf(&text, ", with %lld waiting", waiting);
    else if (!waiting)
        buffer_put_text(&text, ", but no longer waits");
    panel_put_whole(out, NULL, SLICE("From:"));
    panel_put_words(out, NULL, buffer_view(&text));
    panel_end_row(out);

    buffer_clear(&text);
    question_text_request(question, PATH_ROWS * out->columns, &text);
    if (buffer_length(&text))
        panel_put_words(out, NULL,
                        slice_of(question_is_about_request(question) ? "Request:" : "First request:"));
    panel_put_words(out, question_is_about_request(question) ? BOLD : NULL, buffer_view(&text));
    panel_end_row(out);

    buffer_clear(&text);
    question_text_action(question, PATH_ROWS * out->columns, &text);
    if (!buffer_length(&text))
        return;
    panel_put_words(out, NULL, SLICE("Action:"));
    panel_put_words(out, BOLD, buffer_view(&text));
    panel_end_row(out);
}

static void render_warnings(const json_t *question, panel *out) {
    size_t index = 0;
    const json_t *warning = NULL;
    json_array_foreach (json_object_get(question, "warnings"), index, warning) {
        CLEANUP(buffer_free) buffer text = {0};
        buffer_put_text(&text, "Warning: ");
        terminal_escape(json_member_text(warning, "text"), &text);
        panel_put_words(out, WARNING, buffer_view(&text));
        panel_end_row(out);
    }
}

// What the next answer would cover, as one sentence.
static void render_sentence(const question_prompt *self, panel *out) {
    CLEANUP(buffer_free) buffer text = {0};
    const char *span = spans[self->span].name;
    bool can_allow =
        question_offers(self->question, "allow", span) || question_offers(self->question, "read", span);
    panel_put_whole(out, NULL, slice_of(can_allow ? "Allow" : "Deny"));
    if (question_is_about_login(self->question))
        panel_put_words(out, NULL, SLICE("a login at"));
    if (question_is_about_signature(self->question))
        panel_put_words(out, NULL, SLICE("this signature for"));
    if (question_is_about_request(self->question))
        panel_put_words(out, NULL,
                        slice_of(self->span != SPAN_ONCE && json_member_text(self->question, "summary").length
                                     ? "this action, with any arguments, at"
                                     : "this request to"));
    question_text_destination(self->question, &text);
    panel_put_whole(out, BOLD, buffer_view(&text));
    buffer_clear(&text);
    if (self->whole_domain) {
        buffer_put_text(&text, "and all of ");
        terminal_escape(offered_domain(self), &text);
    }
    buffer_printf(&text, " %s%s?", spans[self->span].phrase,
                  self->span == SPAN_TIME ? span_word(self, SPAN_TIME) : "");
    panel_put_words(out, NULL, buffer_view(&text));
    panel_end_row(out);
}

// Brackets mark a choice, since there may be no colour.
static void render_key(char key, const char *label, const char *style, bool chosen, panel *out) {
    char text[32];
    text_format(text, sizeof text, chosen ? "[%c %s]" : " %c %s ", key, label);
    panel_put_whole(out, chosen ? INVERSE : style, slice_of(text));
}

static void render_keys(const question_prompt *self, bool paused, panel *out) {
    for (size_t i = 0; i < COUNT(spans); i++)
        if (offers_span(self, i))
            render_key(spans[i].key, span_word(self, i), FAINT, i == self->span, out);
    if (offered_domain(self).length)
        render_key(DOMAIN_KEY, "whole domain", FAINT, self->whole_domain, out);
    panel_end_row(out);
    if (paused)
        panel_put_whole(out, FAINT, SLICE(" one moment..."));
    for (size_t i = 0; i < COUNT(verdicts) && !paused; i++)
        if (offers_verdict(self, i))
            render_key(verdicts[i].key, verdicts[i].label, verdicts[i].style, false, out);
    panel_end_row(out);
}

void question_prompt_render(const question_prompt *self, milliseconds now, panel *out) {
    render_asker(self->question, out);
    render_warnings(self->question, out);
    render_sentence(self, out);
    render_keys(self, question_prompt_pause_left(self, now) > 0, out);
}

// False if the key is not that of a choice.
static bool choose(question_prompt *self, char key) {
    bool known = key == DOMAIN_KEY;
    self->whole_domain ^= known;
    for (size_t i = 0; i < COUNT(spans); i++) {
        if (key != spans[i].key || !offers_span(self, i))
            continue;
        if (i == SPAN_TIME && self->span == SPAN_TIME)
            self->duration = (self->duration + 1) % COUNT(durations);
        self->span = i;
        known = true;
    }
    self->whole_domain = self->whole_domain && offered_domain(self).length;
    return known;
}

json_t *question_prompt_press(question_prompt *self, char byte, milliseconds now, char *unused_key) {
    *unused_key = 0;
    if (!keyboard_is_key(&self->keyboard, byte, now))
        return NULL;
    if (!self->question || question_prompt_pause_left(self, now)) {
        question_prompt_pause(self, now);
        self->wants_once = byte == spans[SPAN_ONCE].key;
        if (self->wants_once)
            choose(self, byte);
        *unused_key = byte;
        return NULL;
    }
    self->wants_once = false;
    for (size_t i = 0; i < COUNT(verdicts); i++) {
        if (byte != verdicts[i].key || !offers_verdict(self, i))
            continue;
        question_prompt_pause(self, now);
        return json_pack("{ss,ss,sb}", "verdict", verdicts[i].name, "for", span_word(self, self->span),
                         "domain", self->whole_domain);
    }
    if (!choose(self, byte)) {
        // Any other key restarts the pause, so that typing meant for another window cannot go on to answer.
        question_prompt_pause(self, now);
        *unused_key = byte;
    }
    return NULL;
}
