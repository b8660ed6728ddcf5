#include "proxy/actions/graphql_syntax.h"

#include "base/utf8.h"
#include "proxy/actions/graphql_tokens.h"

// NOLINTBEGIN(misc-no-recursion): `enter` bounds the depth

typedef struct {
    slice rest;
    graphql_token token; // the next, not yet taken
    size_t tokens, depth;
    graphql_document *document;
} parser;

static status advance(parser *self) {
    if (++self->tokens > GRAPHQL_TOKENS_MAX)
        return failure(STATUS_TOO_LARGE, "more than %d tokens", GRAPHQL_TOKENS_MAX);
    return graphql_take_token(&self->rest, &self->token);
}

static bool is_at(const parser *self, const char *text) {
    return (self->token.kind == TOKEN_MARK || self->token.kind == TOKEN_NAME) &&
           slice_is(self->token.text, text);
}

static status expect(parser *self, const char *text) {
    return is_at(self, text) ? advance(self) : failure(STATUS_INVALID, "no \"%s\" where one is due", text);
}

// `out` may be NULL.
static status take_name(parser *self, slice *out) {
    if (self->token.kind != TOKEN_NAME)
        return failure(STATUS_INVALID, "no name where one is due");
    if (out)
        *out = self->token.text;
    return advance(self);
}

static status enter(parser *self, const char *mark) {
    if (++self->depth > GRAPHQL_DEPTH_MAX)
        return failure(STATUS_TOO_LARGE, "more than %d levels", GRAPHQL_DEPTH_MAX);
    return expect(self, mark);
}

static status leave(parser *self, const char *mark) {
    self->depth--;
    return expect(self, mark);
}

// The document owns each value, so that a failure leaves nothing to free.
static status keep(parser *self, json_t *value, json_t **out) {
    *out = value;
    return json_array_append_new(self->document->values, value) ? failure_memory() : STATUS_OK;
}

static status add_member(json_t *object, slice name, json_t *value) {
    if (json_member_get(object, name))
        return failure(STATUS_INVALID, "a name that is given twice");
    return json_member_set(object, name, json_incref(value)) ? STATUS_OK : failure_memory();
}

static status parse_value(parser *self, bool is_constant, json_t **out);

// An object's members, or a field's arguments, of which there must be one.
static status parse_members(parser *self, const char *opening, const char *closing, bool is_constant,
                            json_t **out) {
    TRY(keep(self, json_object(), out));
    TRY(enter(self, opening));
    while (!is_at(self, closing) || (*opening == '(' && !json_object_size(*out))) {
        slice name;
        json_t *value = NULL;
        TRY(take_name(self, &name));
        TRY(expect(self, ":"));
        TRY(parse_value(self, is_constant, &value));
        TRY(add_member(*out, name, value));
    }
    return leave(self, closing);
}

static status parse_list(parser *self, bool is_constant, json_t **out) {
    TRY(keep(self, json_array(), out));
    TRY(enter(self, "["));
    while (!is_at(self, "]")) {
        json_t *item = NULL;
        TRY(parse_value(self, is_constant, &item));
        if (json_array_append(*out, item))
            return failure_memory();
    }
    return leave(self, "]");
}

// Its escapes are JSON's. Older servers do not have the form \u{...}, so that is refused with the rest.
static status parse_escaped_string(parser *self, json_t **out) {
    json_t *value =
        json_loadb(self->token.text.data, self->token.text.length, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    return value ? keep(self, value, out)
                 : failure(STATUS_INVALID, "an escape that not all servers read alike");
}

static status parse_scalar(parser *self, json_t **out) {
    slice text = self->token.text;
    if (self->token.kind == TOKEN_END || self->token.kind == TOKEN_MARK)
        return failure(STATUS_INVALID, "no value where one is due");
    if (self->token.kind == TOKEN_STRING && slice_contains(text, '\\'))
        return parse_escaped_string(self, out);
    if (self->token.kind == TOKEN_STRING)
        text = slice_after(slice_head(text, text.length - 1), 1);
    if (is_at(self, "null") || is_at(self, "true") || is_at(self, "false"))
        return keep(self, is_at(self, "null") ? json_null() : json_boolean(is_at(self, "true")), out);
    return keep(self, json_from_slice(text), out);
}

static status parse_value(parser *self, bool is_constant, json_t **out) {
    if (is_at(self, "{"))
        return parse_members(self, "{", "}", is_constant, out);
    if (is_at(self, "["))
        return parse_list(self, is_constant, out);
    if (is_at(self, "$") && !is_constant) {
        slice name;
        TRY(advance(self));
        TRY(take_name(self, &name));
        return keep(self, json_pack("{so}", "$", json_from_slice(name)), out);
    }
    TRY(parse_scalar(self, out));
    return advance(self);
}

static status skip_directives(parser *self, bool is_constant) {
    while (is_at(self, "@")) {
        TRY(advance(self));
        TRY(take_name(self, NULL));
        TRY(is_at(self, "(") ? parse_members(self, "(", ")", is_constant, &(json_t *){NULL}) : STATUS_OK);
    }
    return STATUS_OK;
}

static status skip_type(parser *self) {
    if (is_at(self, "[")) {
        TRY(enter(self, "["));
        TRY(skip_type(self));
        TRY(leave(self, "]"));
    } else {
        TRY(take_name(self, NULL));
    }
    return is_at(self, "!") ? advance(self) : STATUS_OK;
}

static status skip_description(parser *self) {
    bool is_text = self->token.kind == TOKEN_STRING || self->token.kind == TOKEN_BLOCK_STRING;
    return is_text ? parse_value(self, true, &(json_t *){NULL}) : STATUS_OK;
}

static status parse_variables(parser *self, json_t **defaults) {
    TRY(keep(self, json_object(), defaults));
    TRY(expect(self, "("));
    do {
        slice name;
        json_t *value = json_null();
        TRY(skip_description(self));
        TRY(expect(self, "$"));
        TRY(take_name(self, &name));
        TRY(expect(self, ":"));
        TRY(skip_type(self));
        if (is_at(self, "=")) {
            TRY(advance(self));
            TRY(parse_value(self, true, &value));
        }
        TRY(add_member(*defaults, name, value));
        TRY(skip_directives(self, true));
    } while (!is_at(self, ")"));
    return advance(self);
}

static status add_node(parser *self, graphql_node **link) {
    *link = arena_allocate(&self->document->memory, sizeof **link);
    return *link ? STATUS_OK : failure_memory();
}

static status parse_selections(parser *self, graphql_node *parent);

static status parse_field(parser *self, graphql_node *out) {
    out->kind = NODE_FIELD;
    TRY(take_name(self, &out->name));
    if (is_at(self, ":")) {
        TRY(advance(self));
        TRY(take_name(self, &out->name));
    }
    TRY(is_at(self, "(") ? parse_members(self, "(", ")", false, &out->values) : STATUS_OK);
    TRY(skip_directives(self, false));
    return is_at(self, "{") ? parse_selections(self, out) : STATUS_OK;
}

static status parse_fragment_use(parser *self, graphql_node *out) {
    TRY(advance(self));
    bool has_condition = is_at(self, "on");
    out->kind = self->token.kind == TOKEN_NAME && !has_condition ? NODE_SPREAD : NODE_INLINE_FRAGMENT;
    TRY(has_condition ? advance(self) : STATUS_OK);
    TRY(has_condition || out->kind == NODE_SPREAD ? take_name(self, &out->name) : STATUS_OK);
    TRY(skip_directives(self, false));
    return out->kind == NODE_SPREAD ? STATUS_OK : parse_selections(self, out);
}

static status parse_selections(parser *self, graphql_node *parent) {
    TRY(enter(self, "{"));
    for (graphql_node **link = &parent->children; !parent->children || !is_at(self, "}");
         link = &(*link)->next) {
        TRY(add_node(self, link));
        TRY(is_at(self, "...") ? parse_fragment_use(self, *link) : parse_field(self, *link));
    }
    return leave(self, "}");
}

static status parse_fragment_head(parser *self, graphql_node *out) {
    out->kind = NODE_FRAGMENT;
    TRY(advance(self));
    if (is_at(self, "on"))
        return failure(STATUS_INVALID, "a fragment with no name");
    TRY(take_name(self, &out->name));
    TRY(expect(self, "on"));
    return take_name(self, NULL);
}

static status parse_operation_head(parser *self, graphql_node *out) {
    if (!is_at(self, "query") && !is_at(self, "mutation") && !is_at(self, "subscription"))
        return failure(STATUS_INVALID, "something that is neither an operation nor a fragment");
    TRY(take_name(self, &out->name));
    TRY(self->token.kind == TOKEN_NAME ? advance(self) : STATUS_OK);
    return is_at(self, "(") ? parse_variables(self, &out->values) : STATUS_OK;
}

static status parse_definitions(parser *self) {
    TRY(advance(self));
    graphql_node **link = &self->document->definitions;
    do {
        TRY(add_node(self, link));
        (*link)->name = SLICE("query");
        if (!is_at(self, "{")) {
            TRY(skip_description(self));
            TRY(is_at(self, "fragment") ? parse_fragment_head(self, *link)
                                        : parse_operation_head(self, *link));
            TRY(skip_directives(self, false));
        }
        TRY(parse_selections(self, *link));
        link = &(*link)->next;
    } while (self->token.kind != TOKEN_END);
    return STATUS_OK;
}

// NOLINTEND(misc-no-recursion)

status graphql_parse(slice text, graphql_document *out) {
    if (!utf8_is_valid(text))
        return failure(STATUS_INVALID, "its GraphQL is not UTF-8");
    parser self = {.rest = text, .document = out};
    out->values = json_array();
    status result = out->values ? parse_definitions(&self) : failure_memory();
    if (result == STATUS_OK || result == STATUS_NO_MEMORY)
        return result;
    return failure(result, "its GraphQL has %s, near byte %zu", status_message(),
                   text.length - self.rest.length);
}

void graphql_document_free(graphql_document *self) {
    json_decref(self->values);
    arena_free(&self->memory);
    *self = (graphql_document){0};
}
