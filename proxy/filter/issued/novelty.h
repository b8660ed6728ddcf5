// `limit reads`: measures how much of a request's head is new.
//
// Clients repeat most of their headers and paths, and follow long URLs that hosts gave them. Neither tells a
// host much. So a head is cut into words, and a word that was sent or issued before counts as one byte.
#pragma once

#include "proxy/filter/issued/issued.h"
#include "proxy/wire/message.h"
#include "vault/match/credentials.h"

// One client's view of memory that all clients and workers share.
typedef struct {
    fingerprint_set *words;
    uint64_t client;
} known_words;

enum { NOVELTY_MAX = 1024 };

// In bytes. A stand-in counts for nothing. It stops counting once it is past NOVELTY_MAX.
size_t novelty_measure(const known_words *known, const credentials *secrets, const http_head *request);
// Call once the request may be sent.
void novelty_note_request(const known_words *known, const http_head *request);
void novelty_note_issued(const known_words *known, const issued_item *item);
