#include "proxy/actions/graphql_calls.h"

#include "base/table.h"

// NOLINTBEGIN(misc-no-recursion): the parser bounds a value's depth, and `walk` that of selections

// A fragment is walked again at each use, so that a short document could stand for a huge one.
enum { STEPS_MAX = 200000, VALUES_MAX = 25000, WALK_DEPTH_MAX = 2 * GRAPHQL_DEPTH_MAX };

typedef struct {
    graphql_document document;
    table fragments;
    const graphql_node *operation;
    const json_t *variables;
    graphql_cost *cost;
    size_t depth;
    graphql_call *call; // the one that is being walked, or NULL at the root
    graphql_call_visitor *visit;
    void *context;
} walker;

static void walker_free(walker *self) {
    table_free(&self->fragments);
    graphql_document_free(&self->document);
}

// NULL if out of memory, or past VALUES_MAX.
static json_t *fill_in(walker *self, json_t *value) {
    if (++self->cost->values > VALUES_MAX)
        return NULL;
    slice variable = json_member_text(value, "$");
    if (variable.length) {
        json_t *given = json_member_get(self->variables, variable);
        given = given ? given : json_member_get(self->operation->values, variable);
        return json_incref(given ? given : json_null());
    }
    if (!json_is_object(value) && !json_is_array(value))
        return json_incref(value);
    OWNED(json_decref) json_t *copy = json_is_array(value) ? json_array() : json_object();
    for (size_t i = 0; i < json_array_size(value); i++)
        if (json_array_append_new(copy, fill_in(self, json_array_get(value, i))))
            return NULL;
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach (value, name, member)
        if (json_object_set_new(copy, name, fill_in(self, member)))
            return NULL;
    return TAKE(copy);
}

static status walk(walker *self, const graphql_node *parent);

static status take_call(walker *self, const graphql_node *field) {
    if (++self->cost->calls > GRAPHQL_CALLS_MAX)
        return failure(STATUS_TOO_LARGE, "its GraphQL has more than %d root fields", GRAPHQL_CALLS_MAX);
    OWNED(json_decref) json_t *arguments = field->values ? fill_in(self, field->values) : json_object();
    if (self->cost->values > VALUES_MAX)
        return failure(STATUS_TOO_LARGE,
                       "its GraphQL has more than %d values in the arguments of its root fields", VALUES_MAX);
    if (!arguments)
        return failure_memory();
    graphql_call call = {self->operation->name, field->name, .arguments = arguments};
    self->call = &call;
    status result = walk(self, field);
    self->call = NULL;
    return result ? result : self->visit(&call, self->context);
}

static status take_selection(walker *self, const graphql_node *node) {
    if (node->kind == NODE_FIELD && !self->call)
        return take_call(self, node);
    if (node->kind == NODE_FIELD) {
        self->call->goes_deeper |= node->children != NULL;
        self->call->finds_repositories |=
            slice_is(node->name, "repositories") || (slice_is(node->name, "repository") && node->values);
    } else if (node->kind == NODE_SPREAD && !(node = table_get(&self->fragments, node->name))) {
        return failure(STATUS_INVALID, "its GraphQL uses a fragment that it does not define");
    }
    return walk(self, node);
}

static status walk(walker *self, const graphql_node *parent) {
    if (++self->depth > WALK_DEPTH_MAX)
        return failure(STATUS_TOO_LARGE, "its GraphQL has fragments that use each other, or go over %d deep",
                       WALK_DEPTH_MAX);
    for (const graphql_node *each = parent->children; each; each = each->next) {
        if (++self->cost->steps > STEPS_MAX)
            return failure(STATUS_TOO_LARGE,
                           "its GraphQL has more than %d parts, with its fragments written out", STEPS_MAX);
        TRY(take_selection(self, each));
    }
    self->depth--;
    return STATUS_OK;
}

// NOLINTEND(misc-no-recursion)

status graphql_visit_calls(slice text, const json_t *variables, graphql_cost *cost,
                           graphql_call_visitor *visit, void *context) {
    CLEANUP(walker_free)
    walker self = {.variables = variables, .cost = cost, .visit = visit, .context = context};
    size_t calls_before = cost->calls;
    TRY(graphql_parse(text, &self.document));
    for (graphql_node *each = self.document.definitions; each; each = each->next) {
        if (each->kind == NODE_FRAGMENT && table_get(&self.fragments, each->name))
            return failure(STATUS_INVALID, "its GraphQL defines a fragment twice");
        TRY(each->kind == NODE_FRAGMENT ? table_put(&self.fragments, each->name, each) : STATUS_OK);
    }
    for (self.operation = self.document.definitions; self.operation; self.operation = self.operation->next)
        TRY(self.operation->kind == NODE_OPERATION ? walk(&self, self.operation) : STATUS_OK);
    return cost->calls > calls_before ? STATUS_OK : failure(STATUS_INVALID, "its GraphQL has no operation");
}
