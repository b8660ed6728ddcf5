#include "proxy/policy/rule_index.h"

static status push(table *chains, slice key, indexed_rule *added) {
    added->earlier = table_get(chains, key);
    return table_put(chains, key, added);
}

status rule_index_add(rule_index *self, indexed_rule *added) {
    const target *about = &added->rule.target;
    switch (about->kind) {
    case TARGET_NAME:
        return push(&self->names, about->name, added);
    case TARGET_SUBDOMAINS:
        return push(&self->subdomains, about->name, added);
    case TARGET_ADDRESS:
        return push(&self->addresses, address_bytes(&about->network), added);
    case TARGET_RANGE:
    case TARGET_PATTERN:
        break;
    }
    added->earlier = self->others;
    self->others = added;
    return STATUS_OK;
}

static void visit_chain(const indexed_rule *chain, rule_visitor *visit, void *context) {
    for (; chain; chain = chain->earlier)
        visit(&chain->rule, context);
}

void rule_index_visit_address(const rule_index *self, const ip_address *wanted, rule_visitor *visit,
                              void *context) {
    visit_chain(table_get(&self->addresses, address_bytes(wanted)), visit, context);
    visit_chain(self->others, visit, context);
}

void rule_index_visit_host(const rule_index *self, const host *wanted, rule_visitor *visit, void *context) {
    if (wanted->is_address) {
        rule_index_visit_address(self, &wanted->address, visit, context);
        return;
    }
    slice name = host_view(wanted);
    visit_chain(table_get(&self->names, name), visit, context);
    for (slice_cut(&name, '.'); name.length; slice_cut(&name, '.'))
        visit_chain(table_get(&self->subdomains, name), visit, context);
    visit_chain(self->others, visit, context);
}

void rule_index_free(rule_index *self) {
    table_free(&self->names);
    table_free(&self->subdomains);
    table_free(&self->addresses);
}
