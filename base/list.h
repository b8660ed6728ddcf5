// A doubly linked list whose links live inside its items. {0} is both an empty list and an unlisted link.
#pragma once

#include "base/language.h"

typedef struct list_link {
    struct list_link *previous, *next;
} list_link;

typedef struct {
    list_link ends;
} list;

static inline bool list_is_empty(const list *self) {
    return !self->ends.next || self->ends.next == &self->ends;
}

static inline bool list_is_linked(const list_link *link) {
    return link->next != NULL;
}

// Does nothing to a link that is in no list.
static inline void list_remove(list_link *link) {
    if (!link->next)
        return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    *link = (list_link){0};
}

// Each of these gives NULL at the end.
static inline list_link *list_next(const list *self, const list_link *link) {
    return !link || link->next == &self->ends ? NULL : link->next;
}

static inline list_link *list_first(const list *self) {
    return list_next(self, &self->ends);
}

static inline list_link *list_previous(const list *self, const list_link *link) {
    return link->previous == &self->ends ? NULL : link->previous;
}

static inline list_link *list_last(const list *self) {
    return list_previous(self, &self->ends);
}

// `link` is in no list. With `before` NULL, it becomes the first.
static inline void list_insert_after(list *self, list_link *before, list_link *link) {
    if (!self->ends.next)
        self->ends = (list_link){&self->ends, &self->ends};
    before = before ? before : &self->ends;
    *link = (list_link){before, before->next};
    before->next->previous = link;
    before->next = link;
}

// Moves the link from any list that it is in.
static inline void list_append(list *self, list_link *link) {
    list_remove(link);
    list_insert_after(self, list_last(self), link);
}

// The body may remove `link`, and no other.
#define LIST_EACH(link, items)                                                                               \
    for (list_link * (link) = list_first(items), *link##_next = list_next(items, link); link;                \
         (link) = link##_next, link##_next = list_next(items, link))
