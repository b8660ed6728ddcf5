#include "cli/questions/left_open.h"

#include "approver/question_text.h"
#include "base/os/prompt.h"
#include "base/os/terminal.h"
#include "cli/rule_change.h"
#include "control/control_client.h"

#include <unistd.h>

enum { NUMBERS_MAX = 64 }; // more than a proxy keeps open
enum { SHOWN_MAX = 200 };  // bytes of a path, or of an action

typedef struct {
    const char *verdict;
    bool is_for_all_projects, takes_all;
    uint64_t numbers; // a bit for each question
} choice;

json_t *left_open_fetch(const home *where, const char *session) {
    OWNED(json_decref) json_t *reply = NULL;
    if (control_call_session(where, slice_of(session), "GET", "/v1/questions", NULL, &reply))
        terminal_notice("cannot list the open questions: %s", status_message());
    return json_incref(json_object_get(reply, "questions"));
}

// NULL if no rule can give that answer.
static const char *line_for(const json_t *question, const char *given) {
    return json_string_value(json_object_get(json_object_get(question, "lines"), given));
}

static bool is_named(const choice *chosen, size_t index) {
    return index < NUMBERS_MAX && chosen->numbers >> index & 1;
}

static bool has_warnings(const json_t *question) {
    return json_array_size(json_object_get(question, "warnings")) > 0;
}

// All but the rule is a comment, so that the text can be pasted into a rules file.
static void describe(const json_t *question, const char *indent, buffer *out) {
    if (line_for(question, "allow")) {
        terminal_escape(slice_of(line_for(question, "allow")), out);
    } else {
        buffer_put_text(out, "# ");
        question_text_destination(question, out);
        buffer_put_text(out, ", which no new rule can allow here. It was asked about under: ");
        terminal_escape(json_member_text(question, "rule"), out);
    }
    buffer_printf(out, "\n%s  # ", indent);
    question_text_program(question, out);
    buffer_put_text(out, json_member_text(question, "method").length ? " asked for " : " asked");
    question_text_request(question, SHOWN_MAX, out);
    if (json_member_text(question, "summary").length || json_member_text(question, "arguments").length)
        buffer_put_text(out, ": ");
    question_text_action(question, SHOWN_MAX, out);
    const json_t *warnings = json_object_get(question, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        buffer_printf(out, "\n%s  # Warning: ", indent);
        terminal_escape(json_member_text(json_array_get(warnings, i), "text"), out);
    }
    buffer_put_byte(out, '\n');
}

static status list(const json_t *questions, bool is_numbered) {
    CLEANUP(buffer_free) buffer text = {0};
    for (size_t i = 0; i < json_array_size(questions); i++) {
        if (is_numbered)
            buffer_printf(&text, "%3zu  ", i + 1);
        describe(json_array_get(questions, i), is_numbered ? "     " : "", &text);
    }
    TRY(buffer_status(&text));
    return descriptor_write_all(STDERR_FILENO, buffer_view(&text));
}

static status read_word(slice word, size_t count, choice *out) {
    static const char *const verdicts[] = {"allow", "read", "deny"};
    for (size_t i = 0; i < COUNT(verdicts); i++) {
        if (!slice_is_any_case(word, verdicts[i]))
            continue;
        if (out->verdict || out->numbers || out->takes_all)
            return failure(STATUS_INVALID, "give one answer on a line, and put its word first: `deny 2`");
        out->verdict = verdicts[i];
        return STATUS_OK;
    }
    uint64_t number = 0;
    if (slice_is_any_case(word, "all"))
        out->takes_all = true;
    else if (slice_is_any_case(word, "always"))
        out->is_for_all_projects = true;
    else if (slice_to_number(word, size_min(count, NUMBERS_MAX), &number) && number)
        out->numbers |= (uint64_t)1 << (number - 1);
    else
        return failure(STATUS_INVALID, "\"%.*s\" is not `all`, or a number from 1 to %zu", SLICE_ARGS(word),
                       count);
    return STATUS_OK;
}

static status read_choice(slice typed, size_t count, choice *out) {
    for (slice words; (words = slice_next_word(&typed)).length;)
        for (slice word; (word = slice_cut(&words, ',')).length || words.length;)
            TRY(read_word(word, count, out));
    out->verdict = out->verdict ? out->verdict : "allow";
    return out->numbers || out->takes_all ? STATUS_OK
                                          : failure(STATUS_INVALID, "say which, by number or with `all`");
}

// Whether it is now answered.
static bool answer_one(const home *where, const json_t *question, const choice *chosen, size_t index) {
    if (!is_named(chosen, index) && !chosen->takes_all)
        return false;
    const char *line = line_for(question, chosen->verdict);
    if (!line)
        terminal_notice("no rule can give that answer to %zu", index + 1);
    else if (!is_named(chosen, index) && has_warnings(question) && strcmp(chosen->verdict, "deny") != 0)
        terminal_notice("`all` leaves out %zu, which has a warning; give its number to allow it", index + 1);
    else if (chosen->is_for_all_projects ? rule_change_add_everywhere(where, line)
                                         : rule_change_add_offered(where, line))
        terminal_notice("%s", status_message());
    else
        return true;
    return false;
}

static bool can_allow_any(const json_t *questions) {
    for (size_t i = 0; i < json_array_size(questions); i++)
        if (line_for(json_array_get(questions, i), "allow"))
            return true;
    return false;
}

// An answered question keeps its place, so that the numbers on the screen stay true.
static void obey(const home *where, json_t *questions, const choice *chosen) {
    for (size_t i = 0; i < json_array_size(questions); i++) {
        const json_t *question = json_array_get(questions, i);
        if (json_is_null(question)) {
            if (is_named(chosen, i))
                terminal_notice("%zu is answered; `stile rules` shows the file that has its rule", i + 1);
        } else if (answer_one(where, question, chosen, i)) {
            json_array_set_new(questions, i, json_null());
        }
    }
}

status left_open_offer(const home *where, json_t *questions, bool asks) {
    size_t count = json_array_size(questions);
    if (!count)
        return STATUS_OK;
    if (!asks || !can_allow_any(questions)) {
        terminal_notice("these questions were left open. Add the rules that you trust to %s",
                        where->project_rules.text);
        return list(questions, false);
    }
    terminal_notice("these questions were left open. An answer becomes a rule of this project:");
    TRY(list(questions, true));
    const char *question = "Type numbers or `all` to allow, `read 1` for reading only, or `deny 1`. Add "
                           "`always` for every project.\nWhich? Enter leaves them: ";
    CLEANUP(buffer_free) buffer line = {0};
    for (; can_allow_any(questions) && prompt_line(question, &line); buffer_clear(&line)) {
        choice chosen = {0};
        if (!slice_trim(buffer_view(&line)).length)
            break;
        if (read_choice(buffer_view(&line), count, &chosen))
            terminal_notice("%s", status_message());
        else
            obey(where, questions, &chosen);
        question = "Which? Enter leaves the rest: ";
    }
    return STATUS_OK;
}
