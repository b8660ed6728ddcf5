#include "proxy/actions/graphql.h"

#include "proxy/actions/github_graphql.h"
#include "proxy/actions/graphql_calls.h"
#include "proxy/actions/strict_json.h"

enum { BATCH_MAX = 32, FIELD_MAX = 128 };

#define FORM "application/x-www-form-urlencoded"

#define ENDPOINTS "/**/graphql /**/graphql.json /**/gql"

bool graphql_may_be_endpoint(const action_source *request) {
    return source_find_endpoint(request, TOPIC_GRAPHQL, ENDPOINTS, MATCH_TO_RESTRICT) != ENDPOINT_NONE;
}

static bool has_media_type(const action_source *request, const char *wanted) {
    slice type = {0};
    return source_get_media_type(request, &type) || slice_is_any_case(type, wanted);
}

bool graphql_may_be_in_text(const action_source *request) {
    return graphql_may_be_endpoint(request) || has_media_type(request, FORM) ||
           has_media_type(request, "application/graphql");
}

// A search takes a `query` too, but every GraphQL operation has a brace.
static bool form_has_document(slice form) {
    CLEANUP(buffer_free) buffer text = {0};
    status result = form_get_parameter(form, "query", &text);
    return result ? result != STATUS_NOT_FOUND : slice_contains(buffer_view(&text), '{');
}

static bool object_has_document(const json_t *object) {
    const json_t *text = NULL;
    return strict_json_member(object, SLICE("query"), &text) || slice_contains(json_view(text), '{');
}

bool graphql_is_meant(const action_source *request, const json_t *body) {
    if (graphql_may_be_endpoint(request))
        return request->has_body || source_get_query(request).length || source_is_upgrade(request);
    return graphql_is_in(request, body);
}

bool graphql_is_in(const action_source *request, const json_t *body) {
    if (request->is_message)
        return object_has_document(body) || object_has_document(json_object_get(body, "payload"));
    for (size_t i = 0; i < json_array_size(body); i++)
        if (object_has_document(json_array_get(body, i)))
            return true;
    return object_has_document(body) || form_has_document(source_get_query(request)) ||
           (request->has_body && (has_media_type(request, "application/graphql") ||
                                  (has_media_type(request, FORM) && form_has_document(request->body))));
}

typedef struct {
    action_reading *out;
    request_action model;
    bool is_github;
    graphql_cost cost;
} graphql_reader;

static status add_call(const graphql_call *call, void *context) {
    const graphql_reader *self = context;
    char name[FIELD_MAX];
    if (!text_format(name, sizeof name, "%.*s:%.*s", SLICE_ARGS(call->operation), SLICE_ARGS(call->field)))
        return failure(STATUS_TOO_LARGE, "its GraphQL has a root field whose name is too long");
    request_action found = self->model;
    found.name = slice_of(name);
    found.arguments = reading_keep(self->out, json_incref(call->arguments));
    if (!found.arguments)
        return failure_memory();
    return self->is_github ? github_graphql_add(call, found, self->out)
                           : action_list_add(&self->out->actions, found);
}

// Servers take the variables as an object, or as a string that holds one.
static status read_document(graphql_reader *self, slice text, const json_t *variables, slice variables_text) {
    OWNED(json_decref) json_t *parsed = NULL;
    if (variables_text.length && !slice_is(variables_text, "null")) {
        TRY(strict_json_parse(variables_text, &parsed));
        variables = parsed;
    }
    if (variables && !json_is_object(variables) && !json_is_null(variables) && !json_is_string(variables))
        return failure(STATUS_INVALID, "its GraphQL variables are not an object");
    return graphql_visit_calls(text, variables, &self->cost, add_call, self);
}

static status failure_stored(void) {
    return failure(STATUS_INVALID,
                   "it has more than a GraphQL document and its variables, and so could name a "
                   "stored query");
}

static status read_object(graphql_reader *self, const json_t *object) {
    if (!strict_json_has_only(object, "query,variables,operationName,extensions") ||
        strict_json_mentions(json_object_get(object, "extensions"), "persistedQuery") ||
        json_is_string(json_object_get(object, "extensions")))
        return failure_stored();
    const json_t *variables = json_object_get(object, "variables");
    return read_document(self, json_member_text(object, "query"), variables, json_view(variables));
}

static status read_form(graphql_reader *self, slice form) {
    for (slice rest = form; rest.length;) {
        slice parameter = slice_cut(&rest, '&');
        if (!action_words_have(SLICE("query,variables,operationName"), ',', slice_cut(&parameter, '=')))
            return failure_stored();
    }
    CLEANUP(buffer_free) buffer text = {0}, variables = {0};
    TRY(form_get_parameter(form, "query", &text));
    status result = form_get_parameter(form, "variables", &variables);
    TRY(result == STATUS_NOT_FOUND ? STATUS_OK : result);
    return read_document(self, buffer_view(&text), NULL, buffer_view(&variables));
}

// Some servers let a parameter of the URL override the body's, and a form can hide in a string of JSON.
static status check_no_parameters(slice form) {
    static const char *const names[] = {"query", "variables", "extensions", "id", "documentId", "doc_id"};
    CLEANUP(buffer_free) buffer unused = {0};
    for (size_t i = 0; i < COUNT(names); i++)
        if (form_get_parameter(form, names[i], &unused) != STATUS_NOT_FOUND)
            return failure(STATUS_INVALID, "it gives GraphQL's \"%s\" in a second place", names[i]);
    return STATUS_OK;
}

static status read_body(graphql_reader *self, const action_source *request) {
    const json_t *body = self->out->body;
    slice type = {0};
    TRY(source_get_media_type(request, &type));
    TRY(check_no_parameters(source_get_query(request)));
    if (slice_is_any_case(type, "application/graphql") && !body)
        return read_document(self, request->body, NULL, SLICE(""));
    if (slice_is_any_case(type, FORM) && !strict_json_may_begin(request->body))
        return read_form(self, request->body);
    if (!body || slice_is_any_case(slice_head(type, strlen("multipart/")), "multipart/"))
        return failure(STATUS_INVALID,
                       "its body is not JSON, and is not sent as a form or as application/graphql");
    TRY(slice_is_any_case(type, FORM) ? check_no_parameters(request->body) : STATUS_OK);
    if (!json_is_array(body))
        return read_object(self, body);
    if (!json_array_size(body) || json_array_size(body) > BATCH_MAX)
        return failure(STATUS_TOO_LARGE, "its batch is empty, or has more than %d requests", BATCH_MAX);
    for (size_t i = 0; i < json_array_size(body); i++)
        TRY(read_object(self, json_array_get(body, i)));
    return STATUS_OK;
}

static status add_handshake(graphql_reader *self) {
    self->model.kind = ACTION_HANDSHAKE;
    self->model.reach = self->is_github ? REACH_NEUTRAL : REACH_NONE;
    return action_list_add(&self->out->actions, self->model);
}

static status read_message(graphql_reader *self, const json_t *message) {
    slice type = json_member_text(message, "type");
    self->out->reply = REPLY_AS_TEXT;
    if (!strict_json_has_only(message, "id,type,payload"))
        return failure(STATUS_INVALID, "it is not a message of GraphQL over WebSocket");
    if (action_words_have(SLICE("connection_init,connection_terminate,ping,pong,complete,stop"), ',', type))
        return add_handshake(self);
    if (!slice_is(type, "subscribe") && !slice_is(type, "start"))
        return failure(STATUS_INVALID, "it is a message of a type that GraphQL over WebSocket does not have");
    self->out->reply = slice_is(type, "start") ? REPLY_AS_OLD_GRAPHQL_EVENT : REPLY_AS_GRAPHQL_EVENT;
    return read_object(self, json_object_get(message, "payload"));
}

status graphql_read(const action_source *request, bool is_github, action_reading *out) {
    graphql_reader self = {
        out,
        {ACTION_GRAPHQL, TOPIC_GRAPHQL,
         .endpoint = source_find_endpoint(request, TOPIC_GRAPHQL, ENDPOINTS, MATCH_TO_GRANT)},
        .is_github = is_github};
    if (request->is_message)
        return read_message(&self, out->body);
    if (source_is_upgrade(request)) {
        self.model.topics |= request->needs->at_named_path & TOPIC_JSON;
        TRY(check_no_parameters(source_get_query(request)));
        return add_handshake(&self);
    }
    out->reply = self.model.endpoint == ENDPOINT_NONE ? REPLY_AS_TEXT : REPLY_AS_GRAPHQL;
    if (source_has_method(request, "GET") && !request->has_body)
        return read_form(&self, source_get_query(request));
    return source_has_method(request, "POST")
               ? read_body(&self, request)
               : failure(STATUS_INVALID, "GraphQL is sent by POST, or in the URL of a GET");
}
