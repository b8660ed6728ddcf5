#include "proxy/policy/rule_index.h"

#include "base/names/path_reading.h"
#include "proxy/policy/index/pattern_key.h"
#include "proxy/policy/index/tree_keys.h"
#include "proxy/policy/index/wildcard_tree.h"
#include "proxy/policy/rule_options.h"

enum {
    SHORT_CHAIN = 8, // up to this many rules are quicker to try in turn
    SAMPLES_MAX = 32,
    PATTERN_READINGS_MAX = 4,
    // With no more than these, no pair has so many readings that the doubt counts as a match.
    PATH_READINGS_MAX = SCOPE_READINGS_MAX / PATTERN_READINGS_MAX,
};

// A key has four fields: the port; the target, if it is a range or a pattern; the path; and the repository.
typedef struct chain_tree {
    wildcard_tree keys;
    bool has_ranges, has_patterns, has_paths, has_repositories;
    bool restricts_patterns, restricts_paths;
} chain_tree;

typedef struct entry {
    const indexed_rule *rule;
    const struct entry *earlier;
} entry;

// Of some rules that are alike (see rule_filter), each that outlasts all those written before it.
typedef struct sample {
    entry *items;
    size_t count;
    slice likeness; // if they differ only in `repo=`, all the rest; else empty
    struct sample *next;
} sample;

// What a key leads to. Samples are under a key for any repository.
typedef struct {
    const entry *last;
    sample *samples;
} leaf;

typedef struct {
    chain_tree *tree;
    const indexed_rule *added;
    arena *memory;
    buffer key;
    size_t path_start; // within the key
    buffer likeness;   // see `sample`
    bool failed;
} insertion;

#define ANY_PATH SLICE("/**")
#define ANY_REPOSITORY SLICE("*")

// NULL if out of memory.
static leaf *place_leaf(insertion *self, slice path, slice repository) {
    buffer_truncate(&self->key, self->path_start);
    tree_key_put_path_pattern(path, &self->key);
    buffer_put_byte(&self->key, TREE_SEPARATOR);
    tree_key_put_name_pattern(repository, &self->key);
    void **place = self->key.failed
                       ? NULL
                       : wildcard_tree_place(&self->tree->keys, buffer_view(&self->key), self->memory);
    if (place && !*place)
        *place = arena_allocate(self->memory, sizeof(leaf));
    self->failed |= !place || !*place;
    return place ? *place : NULL;
}

static void add_entry(insertion *self, slice path, slice repository) {
    leaf *under = place_leaf(self, path, repository);
    if (!under || (under->last && under->last->rule == self->added))
        return;
    entry *added = arena_allocate(self->memory, sizeof *added);
    self->failed |= !added;
    if (!added)
        return;
    *added = (entry){self->added, under->last};
    under->last = added;
}

static bool sample_suits(const sample *self, const rule *b, slice likeness) {
    const rule *a = &self->items->rule->rule;
    return slice_equal(self->likeness, likeness) && a->action == b->action && a->inspect == b->inspect &&
           a->model == b->model && a->private == b->private && a->mask == b->mask &&
           !a->limits.values[LIMIT_HOSTED] == !b->limits.values[LIMIT_HOSTED] &&
           strcmp(a->target.text, b->target.text) == 0;
}

// Any rule outlasts NULL.
static bool outlasts(const rule *self, const rule *other) {
    return !other || (other->until && (!self->until || self->until > other->until));
}

// False if there is no room for another sample.
static bool add_to_sample(insertion *self, slice path, slice likeness) {
    const rule *added = &self->added->rule;
    leaf *under = place_leaf(self, path, ANY_REPOSITORY);
    if (!under)
        return false;
    sample **link = &under->samples;
    for (size_t count = 1; *link && !sample_suits(*link, added, likeness); link = &(*link)->next)
        if (count++ == SAMPLES_MAX)
            return false;
    sample *alike = *link ? *link : arena_allocate(self->memory, sizeof *alike);
    if (!alike || (!alike->count && likeness.length && arena_copy(self->memory, likeness, &alike->likeness)))
        return false;
    if (alike->count && !outlasts(added, &alike->items[alike->count - 1].rule->rule))
        return true;
    entry *items = arena_grow(self->memory, alike->items, alike->count, sizeof *items);
    if (!items)
        return false;
    items[alike->count++] = (entry){.rule = self->added};
    alike->items = items;
    *link = alike;
    return true;
}

// No rule can stand for another that has a rate, which counts apart, or `json=`, whose order is logged.
static void put_likeness(const rule *added, buffer *out) {
    if (!added->limits.values[LIMIT_REPO] || added->limits.values[LIMIT_JSON] || added->rate)
        return;
    rule rest = *added;
    rest.limits.values[LIMIT_REPO] = NULL;
    rest.until = 0;
    buffer_put_text(out, verdict_name(added->action));
    rule_options_spell(&rest, out);
}

static void add_by_repository(slice path, void *context) {
    insertion *self = context;
    slice likeness = buffer_view(&self->likeness), patterns = ANY_REPOSITORY;
    if (likeness.length && add_to_sample(self, path, likeness)) {
        self->tree->has_repositories = true;
        patterns = slice_of(self->added->rule.limits.values[LIMIT_REPO]);
    }
    while (patterns.length)
        add_entry(self, path, slice_cut(&patterns, ','));
}

// False if the rule must be tried whatever the path.
static bool add_by_path(insertion *self) {
    const rule *added = &self->added->rule;
    slice pattern = slice_of(added->scope.path);
    if (!pattern.length || rule_restricts_refs(added) || !add_to_sample(self, ANY_PATH, SLICE("")))
        return false;
    bool restricts = rule_purpose(added) == MATCH_TO_RESTRICT;
    self->tree->has_paths = true;
    self->tree->restricts_paths |= restricts;
    if (restricts && !path_is_plain(pattern))
        return scope_visit_readings(pattern, PATTERN_READINGS_MAX, add_by_repository, self);
    add_by_repository(pattern, self);
    return true;
}

static void put_target(chain_tree *tree, const rule *added, buffer *out) {
    const target *about = &added->target;
    if (about->kind == TARGET_RANGE) {
        tree->has_ranges = true;
        tree_key_put_range(&about->network, about->bits, out);
    } else if (about->kind == TARGET_PATTERN) {
        tree->has_patterns = true;
        tree->restricts_patterns |= rule_purpose(added) == MATCH_TO_RESTRICT;
        slice text = slice_after(slice_of(about->text), strlen("re:"));
        buffer_put_byte(out, ':');
        pattern_key_put(about->port ? slice_cut_last(&text, ':') : text, rule_purpose(added), out);
    }
}

static status add_to_tree(chain_tree *tree, const indexed_rule *added, arena *memory) {
    insertion self = {.tree = tree, .added = added, .memory = memory};
    tree_key_put_port(added->rule.target.port, &self.key);
    buffer_put_byte(&self.key, TREE_SEPARATOR);
    put_target(tree, &added->rule, &self.key);
    buffer_put_byte(&self.key, TREE_SEPARATOR);
    self.path_start = buffer_length(&self.key);
    put_likeness(&added->rule, &self.likeness);
    if (!add_by_path(&self))
        add_by_repository(ANY_PATH, &self);
    buffer_free(&self.likeness);
    buffer_free(&self.key);
    return self.failed ? failure_memory() : STATUS_OK;
}

static status extend_chain(const indexed_rule *last, indexed_rule *added, arena *memory) {
    added->earlier = last;
    added->position = last ? last->position + 1 : 0;
    if (!last || added->position < SHORT_CHAIN)
        return STATUS_OK;
    added->tree = last->tree;
    if (added->tree)
        return add_to_tree(added->tree, added, memory);
    added->tree = arena_allocate(memory, sizeof(chain_tree));
    if (!added->tree)
        return failure_memory();
    for (size_t position = 0; position <= added->position; position++) {
        const indexed_rule *each = added;
        while (each->position > position)
            each = each->earlier;
        TRY(add_to_tree(added->tree, each, memory));
    }
    return STATUS_OK;
}

static status push(table *chains, slice key, indexed_rule *added, arena *memory) {
    TRY(extend_chain(table_get(chains, key), added, memory));
    return table_put(chains, key, added);
}

static status note_restriction(rule_index *self, rule *added) {
    const target *about = &added->target;
    if (about->kind == TARGET_PATTERN && outlasts(added, self->restricting_pattern))
        self->restricting_pattern = added;
    slice above = about->kind == TARGET_NAME || about->kind == TARGET_SUBDOMAINS ? about->name : SLICE("");
    if (about->kind == TARGET_NAME)
        slice_cut(&above, '.');
    for (; above.length && outlasts(added, table_get(&self->restricted_below, above)); slice_cut(&above, '.'))
        TRY(table_put(&self->restricted_below, above, added));
    return STATUS_OK;
}

bool rule_index_restricts_below(const rule_index *self, slice domain, milliseconds now) {
    const rule *named = table_get(&self->restricted_below, domain), *any = self->restricting_pattern;
    return (named && !rule_has_expired(named, now)) || (any && !rule_has_expired(any, now));
}

status rule_index_add(rule_index *self, indexed_rule *added, arena *memory) {
    const target *about = &added->rule.target;
    if (added->rule.action != VERDICT_ALLOW)
        TRY(note_restriction(self, &added->rule));
    switch (about->kind) {
    case TARGET_NAME:
        return push(&self->names, about->name, added, memory);
    case TARGET_SUBDOMAINS:
        return push(&self->subdomains, about->name, added, memory);
    case TARGET_ADDRESS:
        return push(&self->addresses, address_bytes(&about->network), added, memory);
    case TARGET_RANGE:
    case TARGET_PATTERN:
        break;
    }
    TRY(extend_chain(self->others, added, memory));
    self->others = added;
    return STATUS_OK;
}

typedef struct {
    const ip_address *address; // or NULL
    slice name;                // or empty
    const rule_filter *filter;
    rule_visitor *visit;
    void *context;
} lookup;

typedef struct {
    const chain_tree *tree;
    const rule_filter *filter;
    buffer text;
    size_t path_start; // within the text
    tree_matches leaves;
    bool failed;
} tree_search;

static void search_path(slice path, void *context) {
    tree_search *self = context;
    buffer_truncate(&self->text, self->path_start);
    tree_key_put_path(path, &self->text);
    buffer_put_byte(&self->text, TREE_SEPARATOR);
    // A rule must cover each of a list, and so the first.
    slice repositories = self->tree->has_repositories ? self->filter->repository : SLICE("");
    tree_key_put_name(slice_cut(&repositories, ','), &self->text);
    self->failed |=
        self->text.failed || !wildcard_tree_find(&self->tree->keys, buffer_view(&self->text), &self->leaves);
}

static void search_target(tree_search *self, const ip_address *address, slice name) {
    buffer_truncate(&self->text, 0);
    tree_key_put_port(self->filter->port, &self->text);
    buffer_put_byte(&self->text, TREE_SEPARATOR);
    if (address) {
        tree_key_put_address(address, &self->text);
    } else if (name.length) {
        buffer_put_byte(&self->text, ':');
        buffer_put(&self->text, name);
    }
    buffer_put_byte(&self->text, TREE_SEPARATOR);
    self->path_start = buffer_length(&self->text);
    slice path = slice_head(self->filter->path, slice_find_byte(self->filter->path, '?'));
    if (!self->filter->has_path || !self->tree->has_paths)
        search_path(SLICE(""), self);
    else if (!self->tree->restricts_paths || (slice_starts_with(path, SLICE("/")) && path_is_plain(path)))
        search_path(path, self);
    else if (!scope_visit_readings(path, PATH_READINGS_MAX, search_path, self))
        self->failed = true;
}

// The first that has not expired, or NULL.
static const entry *find_in_force(const sample *self, milliseconds now) {
    size_t low = 0, high = self->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (rule_has_expired(&self->items[middle].rule->rule, now))
            low = middle + 1;
        else
            high = middle;
    }
    return low < self->count ? &self->items[low] : NULL;
}

// Lists of entries that are yet to be visited.
typedef struct {
    const entry *lists[2 * TREE_MATCHES_MAX];
    size_t count;
} candidates;

static bool add_list(candidates *self, const entry *list) {
    if (list && self->count == COUNT(self->lists))
        return false;
    if (list)
        self->lists[self->count++] = list;
    return true;
}

// False if the tree cannot tell, and all of its chain must be visited.
static bool find_candidates(const chain_tree *tree, const lookup *wanted, candidates *out) {
    if (((tree->has_paths || tree->has_repositories) && wanted->filter->wants_all) ||
        (tree->restricts_patterns && wanted->name.length > PATTERN_KEY_NAME_MAX))
        return false;
    tree_search search = {.tree = tree, .filter = wanted->filter};
    if (tree->has_ranges && wanted->address)
        search_target(&search, wanted->address, SLICE(""));
    if (tree->has_patterns && wanted->name.length)
        search_target(&search, NULL, wanted->name);
    if (!tree->has_ranges && !tree->has_patterns)
        search_target(&search, NULL, SLICE(""));
    buffer_free(&search.text);
    out->count = 0;
    for (size_t i = 0; i < search.leaves.count; i++) {
        const leaf *found = search.leaves.values[i];
        search.failed |= !add_list(out, found->last);
        for (const sample *each = found->samples; each; each = each->next)
            search.failed |= !add_list(out, find_in_force(each, wanted->filter->now));
    }
    return !search.failed;
}

// Removes the last written, from each list that has it.
static const indexed_rule *take_last(candidates *self) {
    const indexed_rule *last = self->lists[0]->rule;
    for (size_t i = 1; i < self->count; i++)
        if (self->lists[i]->rule->position > last->position)
            last = self->lists[i]->rule;
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        const entry *rest = self->lists[i]->rule == last ? self->lists[i]->earlier : self->lists[i];
        if (rest)
            self->lists[kept++] = rest;
    }
    self->count = kept;
    return last;
}

static void visit_chain(const indexed_rule *chain, const lookup *wanted) {
    candidates found;
    if (chain && chain->tree && find_candidates(chain->tree, wanted, &found)) {
        while (found.count)
            wanted->visit(&take_last(&found)->rule, wanted->context);
        return;
    }
    for (; chain; chain = chain->earlier)
        wanted->visit(&chain->rule, wanted->context);
}

void rule_index_visit_address(const rule_index *self, const ip_address *wanted, const rule_filter *filter,
                              rule_visitor *visit, void *context) {
    lookup request = {.address = wanted, .filter = filter, .visit = visit, .context = context};
    visit_chain(table_get(&self->addresses, address_bytes(wanted)), &request);
    visit_chain(self->others, &request);
}

void rule_index_visit_host(const rule_index *self, const host *wanted, const rule_filter *filter,
                           rule_visitor *visit, void *context) {
    slice name = host_view(wanted);
    lookup request = {wanted->is_address ? &wanted->address : NULL, name, filter, visit, context};
    if (wanted->is_address) {
        visit_chain(table_get(&self->addresses, address_bytes(&wanted->address)), &request);
    } else {
        visit_chain(table_get(&self->names, name), &request);
        for (slice_cut(&name, '.'); name.length; slice_cut(&name, '.'))
            visit_chain(table_get(&self->subdomains, name), &request);
    }
    visit_chain(self->others, &request);
}

void rule_index_free(rule_index *self) {
    table_free(&self->names);
    table_free(&self->subdomains);
    table_free(&self->addresses);
    table_free(&self->restricted_below);
}
