#include "proxy/keeper/approvals/answer_text.h"

#include "proxy/policy/rule_line.h"
#include "proxy/policy/rule_options.h"

static slice path_without_query(const question *open) {
    slice path = buffer_view(&open->path);
    return slice_cut(&path, '?');
}

// Where no rule could name the request, the words are only for showing.
static void put_request(const question *open, buffer *out) {
    CLEANUP(rule_free) rule named = {0};
    if (question_name_exactly(open, &named) == STATUS_OK) {
        rule_options_spell(&named, out);
        return;
    }
    buffer_printf(out, " methods=%.*s path=%.*s", SLICE_ARGS(buffer_view(&open->method)),
                  SLICE_ARGS(path_without_query(open)));
    CLEANUP(buffer_free) buffer lines = {0};
    action_list_describe(&open->actions, 256, &lines);
    for (slice rest = buffer_view(&lines); rest.length;) {
        slice line = slice_cut(&rest, '\n');
        buffer_printf(out, " (%.*s)", SLICE_ARGS(line));
    }
}

static void put_excess(const question *open, buffer *out) {
    static const char *const words[EXCESS_KINDS] = {[EXCESS_UPLOAD] = " past its upload limit",
                                                    [EXCESS_RATE] = " past its rate",
                                                    [EXCESS_READING] = " past the limit on reads",
                                                    [EXCESS_MODULE] = " for the modules of ",
                                                    [EXCESS_LOGIN] = " to log in",
                                                    [EXCESS_SIGNATURE] = ""};
    buffer_put_text(out, words[open->excess]);
    if (open->excess == EXCESS_MODULE)
        buffer_put(out,
                   policy_query_get_module_host(&(policy_query){.query.path = buffer_view(&open->path)}));
}

void answer_text_write(const question *open, answer given, const host *domain, buffer *out) {
    authority_text named = authority_format(&(authority){domain ? *domain : open->to.host, open->to.port}, 0);
    buffer_printf(out, "%s %s%s", given == ANSWER_DENY ? "deny" : "allow",
                  open->excess == EXCESS_SIGNATURE ? "a signature for " : "",
                  open->to.port ? named.text : "git");
    if (domain)
        buffer_printf(out, " *.%s", named.text);
    if (given == ANSWER_READ)
        buffer_put_text(out, " methods=GET,HEAD no-body");
    if (given == ANSWER_ALLOW && open->is_postgres && !domain)
        buffer_put_text(out, " postgres");
    if (open->excess)
        put_excess(open, out);
    else if (open->about_request)
        put_request(open, out);
}
