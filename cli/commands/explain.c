#include "base/ascii.h"
#include "cli/boundary.h"
#include "cli/command.h"
#include "cli/output.h"
#include "proxy/policy/typed_url.h"

#include <stdio.h>

typedef struct {
    boundary boundary;
    typed_url url;
    judge_query query;
    rule_decision result;
    buffer method;
    buffer refusal;    // why no address may be dialled
    buffer inspection; // why it is inspected
} explanation;

static void explanation_free(explanation *self) {
    boundary_free(&self->boundary);
    buffer_free(&self->method);
    buffer_free(&self->refusal);
    buffer_free(&self->inspection);
}

static status read_request(const invocation *call, explanation *self) {
    if (typed_url_parse(slice_of(call->operands[call->operand_count - 1]), &self->url))
        return failure(STATUS_INVALID, "that is not a URL or a host: %s", status_message());
    slice method = slice_of(call->operand_count == 2 ? call->operands[0] : self->url.is_http ? "GET" : "");
    if (!slice_all(method, ascii_is_token) || slice_contains(method, '.'))
        return failure(STATUS_INVALID, "give a method and then one URL, like: POST https://example.com/");
    for (size_t i = 0; i < method.length && !slice_is_any_case(method, "CONNECT"); i++)
        buffer_put_byte(&self->method, ascii_upper(method.data[i]));
    return buffer_status(&self->method);
}

// The proxy dials any address that passes, so one is enough.
static void judge_addresses(explanation *self, const ip_address *addresses, size_t count, bool fixed) {
    const rule *by = NULL;
    for (size_t i = 0; i < count; i++)
        if (!judge_address(self->boundary.files.policy, &self->query, &self->result, &addresses[i], fixed,
                           &by))
            return;
    self->result = (rule_decision){.verdict = VERDICT_DENY, .rule = by};
    buffer_put_text(&self->refusal, status_message());
}

static status judge_destination(const invocation *call, explanation *self) {
    const host *name = &self->url.to.host;
    const char *supposed = invocation_value(call, "address");
    host answer = *name;
    if (supposed && (host_parse(slice_of(supposed), &answer) || !answer.is_address))
        return failure(STATUS_INVALID, "--address takes an IP address, like 192.0.2.1 or 2001:db8::1");
    if (supposed && name->is_address)
        return failure(STATUS_INVALID, "%s is never looked up; leave out --address", name->text);
    // Approving an address is allowing it, so it is not refused before the question.
    if (self->result.verdict == VERDICT_DENY || (self->result.verdict == VERDICT_ASK && !supposed))
        return STATUS_OK;
    const ip_address *fixed = NULL;
    size_t count = policy_fixed_addresses(self->boundary.files.policy, name, &fixed);
    if (answer.is_address)
        judge_addresses(self, &answer.address, 1, false);
    else if (count)
        judge_addresses(self, fixed, count, true);
    else if (host_is_localhost(name))
        judge_addresses(self, (ip_address[]){address_from_bytes(SLICE("\x7f\0\0\1")), {{[15] = 1}}}, 2,
                        false);
    return buffer_status(&self->refusal);
}

static status judge(const invocation *call, explanation *self) {
    self->query = boundary_query(&self->boundary, &self->url.to);
    self->query.method = buffer_view(&self->method);
    if (self->query.method.length)
        self->query.path = self->url.path.length ? self->url.path : SLICE("/");
    self->result = judge_request(self->boundary.files.policy, &self->query);
    TRY(judge_destination(call, self));
    if (self->url.is_raw && !self->result.raw && self->result.verdict == VERDICT_ALLOW) {
        self->result = (rule_decision){.verdict = VERDICT_DENY};
        buffer_put_text(&self->refusal, "only TLS and HTTP may pass, as no `raw` rule is in effect for it");
    }
    if (self->result.inspect)
        boundary_describe_inspection(&self->boundary, &self->url.to, &self->result, &self->inspection);
    else if (self->url.is_plain && self->result.verdict != VERDICT_DENY)
        buffer_put_text(&self->inspection, "it is plain HTTP");
    return buffer_status(&self->inspection);
}

static bool receives(const explanation *self, const secret *each) {
    if (self->url.is_plain || self->result.verdict == VERDICT_DENY)
        return false;
    return self->query.method.length
               ? secret_may_go(each, &self->url.to, self->query.method, self->query.path)
               : secret_is_pinned_to(each, &self->url.to);
}

static json_t *text_or_null(buffer *text) {
    return json_from_text(buffer_length(text) ? buffer_text(text) : NULL);
}

static status print_json(explanation *self) {
    OWNED(json_decref) json_t *names = json_array();
    const secret_list *secrets = &self->boundary.secrets;
    for (size_t i = 0; i < secrets->count; i++)
        if (receives(self, &secrets->items[i]) &&
            json_array_append_new(names, json_string(secrets->items[i].name)))
            return failure_memory();
    const rule *by = self->result.rule;
    return output_json(
        json_pack("{s:s,s:s,s:i,s:o,s:o,s:o,s:o,s:o,s:o,s:b,s:o,s:b,s:O}", "verdict",
                  verdict_name(self->result.verdict), "host", self->url.to.host.text, "port",
                  self->url.to.port, "method", text_or_null(&self->method), "path",
                  self->query.path.length ? json_from_slice(self->query.path) : json_null(), "rule",
                  json_from_text(by ? by->text : NULL), "source", json_from_text(by ? by->source : NULL),
                  "line", by ? json_integer(by->line) : json_null(), "cause", text_or_null(&self->refusal),
                  "inspect", buffer_length(&self->inspection) > 0, "inspect_cause",
                  text_or_null(&self->inspection), "raw", self->result.raw, "secrets", names));
}

static void print_text(explanation *self) {
    const rule_decision *result = &self->result;
    output_line("%s: %s%s%s%.*s", verdict_name(result->verdict), buffer_text(&self->method),
                self->query.method.length ? " " : "", authority_format(&self->url.to, 0).text,
                SLICE_ARGS(self->query.path));
    if (buffer_length(&self->refusal))
        output_line("  %s", buffer_text(&self->refusal));
    else if (!result->rule)
        output_line("  no rule matches, and the default is %s", verdict_name(result->verdict));
    if (result->rule)
        output_line("  %s:%u: %s%s%s", result->rule->source, result->rule->line, result->rule->text,
                    result->rule->reason ? "  # " : "", result->rule->reason ? result->rule->reason : "");
    if (result->verdict == VERDICT_DENY)
        return;
    if (buffer_length(&self->inspection))
        output_line("  inspected, because %s", buffer_text(&self->inspection));
    else
        output_line("  tunnelled: %s", result->raw ? "any protocol may pass" : "TLS is not opened");
    if (result->inspect && !self->query.method.length)
        output_line("  each request is judged by itself; give a method and a URL to try one");
    for (size_t i = 0; i < self->boundary.secrets.count; i++)
        if (receives(self, &self->boundary.secrets.items[i]))
            output_line("  may carry the secret %s", self->boundary.secrets.items[i].name);
}

static status run(invocation *call) {
    // Exit code 1 means "denied", so failures use another.
    call->exit_code = EXIT_USAGE;
    CLEANUP(explanation_free) explanation self = {0};
    TRY(read_request(call, &self));
    TRY(boundary_load(&call->home, &self.boundary));
    TRY(judge(call, &self));
    if (invocation_has(call, "json"))
        TRY(print_json(&self));
    else
        print_text(&self);
    if (fflush(stdout) != 0)
        return failure_errno("cannot write the output");
    verdict given = self.result.verdict;
    call->exit_code = given == VERDICT_ALLOW ? EXIT_SUCCESS : given == VERDICT_ASK ? EXIT_ASK : EXIT_FAILURE;
    return STATUS_OK;
}

const command command_explain = {
    .name = "explain",
    .group = GROUP_RULES,
    .summary = "Show the verdict on a request and the line that gives it",
    .operands = "[METHOD] URL|HOST[:PORT]",
    .least_operands = 1,
    .most_operands = 2,
    .flags = (const flag[]){{"address", "IP", "suppose that DNS gave this address", false},
                            {"client", "NAME", "for this client of `stile client add`", false},
                            {"json", NULL, "print one JSON object", false},
                            {0}},
    .details =
        "A URL is a GET unless a method is given. A bare host is a connection, to port 443 by default.\n"
        "Nothing is looked up or dialled. Exits 0 for allow, 1 for deny, 3 for ask and 2 for an error.\n",
    .example = "stile explain POST https://api.github.com/repos/acme/site/issues\n"
               "stile explain staging.corp.example --address 10.1.2.3\n",
    .run = run,
};
