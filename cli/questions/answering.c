#include "cli/questions/answering.h"

#include "approver/question_text.h"
#include "base/names/host.h"
#include "cli/output.h"
#include "control/control_client.h"

static bool has_id(const json_t *questions, slice id) {
    size_t index = 0;
    const json_t *question = NULL;
    json_array_foreach (questions, index, question)
        if (slice_equal(id, json_member_text(question, "id")))
            return true;
    return false;
}

static bool is_for_host(const json_t *question, slice name) {
    if (question_is_about_git(question))
        return slice_is(name, "git");
    authority named;
    uint16_t port = (uint16_t)json_integer_value(json_object_get(question, "port"));
    return authority_parse(name, port, &named) == STATUS_OK && named.port == port &&
           slice_is(json_member_text(question, "host"), named.host.text);
}

static bool is_alike(const json_t *a, const json_t *b) {
    bool about_hosts =
        slice_is(json_member_text(a, "about"), "host") && slice_is(json_member_text(b, "about"), "host");
    return about_hosts && json_equal(json_object_get(a, "port"), json_object_get(b, "port"));
}

// Finds the questions that the operand names. Several proxies may ask the same one, and all are answered. It
// is an error if they differ.
static status find_named(const invocation *call, json_t *named) {
    OWNED(json_decref) json_t *open = NULL;
    TRY(control_list_questions(&call->home, &open));
    // An id wins over a host name: a refusal tells the agent its question's id, and it could then ask for a
    // host of that name.
    slice name = slice_of(call->operands[0]);
    bool by_id = has_id(open, name);
    size_t index = 0;
    json_t *question = NULL;
    json_array_foreach (open, index, question) {
        if (by_id ? !slice_equal(name, json_member_text(question, "id")) : !is_for_host(question, name))
            continue;
        if (json_array_size(named) && !is_alike(json_array_get(named, 0), question))
            return failure(STATUS_INVALID,
                           "there are different questions about %s; give an id from `stile pending`",
                           call->operands[0]);
        if (json_array_append(named, question))
            return failure_memory();
    }
    if (!json_array_size(named))
        return failure(STATUS_NOT_FOUND,
                       "no question about %s is open: it may have been answered, or its run has ended. "
                       "`stile pending` lists the open ones, and `stile allow` and `stile deny` need none",
                       call->operands[0]);
    return STATUS_OK;
}

status answering_run(const invocation *call, const char *verdict) {
    OWNED(json_decref) json_t *named = json_array();
    TRY(find_named(call, named));
    const char *extent = invocation_value(call, "for");
    OWNED(json_decref)
    json_t *answer =
        json_pack("{ss so* sb so ss}", "verdict", verdict, "for",
                  extent ? json_from_slice(slice_of(extent)) : NULL, "domain", invocation_has(call, "domain"),
                  "reason", json_from_slice(slice_of(invocation_value(call, "reason"))), "by", "command");
    if (!answer)
        return failure_memory();
    size_t index = 0;
    const json_t *question = NULL;
    json_array_foreach (named, index, question) {
        OWNED(json_decref) json_t *reply = NULL;
        status result = control_answer(&call->home, question, answer, &reply);
        if (result == STATUS_NOT_FOUND && index > 0)
            continue; // the rule that the first answer wrote has settled it
        TRY(result);
        if (invocation_has(call, "json"))
            TRY(output_json(TAKE(reply)));
        else
            output_line("%.*s (%.*s)", SLICE_ARGS(json_member_text(reply, "rule")),
                        SLICE_ARGS(json_member_text(reply, "for")));
    }
    return STATUS_OK;
}
