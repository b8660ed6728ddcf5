// What a request does, as the rules judge it. proxy/actions reads these out of requests.
#pragma once

#include "base/arena.h"
#include "base/json.h"
#include "base/pack.h"

enum { ACTIONS_MAX = 10000, REF_MAX = 1024 };

// What a request can be read for. A set of these is an `action_topics`.
enum {
    TOPIC_GIT = 1,
    TOPIC_GRAPHQL = 2,
    TOPIC_MCP = 4,
    TOPIC_JSON = 8,
    TOPIC_REPOSITORY = 16,
    TOPIC_RATE = 32,   // each WebSocket message counts
    TOPIC_HOSTED = 64, // which the stage for models finds, one action at a time
};
typedef unsigned action_topics;

typedef enum {
    ACTION_PLAIN,      // no more than its method and path say, and what it does to a ref
    ACTION_GIT,        // git's smart HTTP, or LFS
    ACTION_GRAPHQL,    // one root field
    ACTION_TOOL,       // an MCP tool's call
    ACTION_MCP,        // another MCP request, such as resources/read
    ACTION_HANDSHAKE,  // what each client of its `topics` must send, and that changes nothing
    ACTION_UNREADABLE, // it could be anything of its `topics`
    ACTION_LOOKUP,     // stile's own, for the repositories of node ids
    ACTION_HOSTED,     // a tool or a call that a model's API would carry out itself
    ACTION_KINDS,
} action_kind;

typedef enum { GIT_NO_VERB, GIT_FETCH, GIT_PUSH, GIT_DELETE, GIT_VERBS } git_verb;

// Which of GitHub's repositories an action concerns.
typedef enum {
    REACH_NONE,    // none in particular
    REACH_NEUTRAL, // none, and it reads nothing of any: who the user is, or the schema
    REACH_ONE,
    REACH_UNKNOWN, // it could be any
    REACH_KINDS,
} repository_reach;

// Why its path is taken to be one that takes such an action. At any other, the request could do something
// else.
typedef enum { ENDPOINT_BY_NAME, ENDPOINT_BY_RULE, ENDPOINT_NONE, ENDPOINT_KINDS } endpoint_kind;

typedef struct {
    action_kind kind;
    action_topics topics; // whose options can allow it
    slice name;           // "mutation:addComment", a tool, an MCP method, "lfs-upload" or "search"
    git_verb git;         // an API's call has one too, if it moves a ref
    slice ref;            // ends in "/*" if it could be any ref below that
    repository_reach reach;
    slice repository;
    uint32_t number;   // of the issue or pull request that its node is, or 0
    bool is_looked_up; // the client gave only a node id, and must not learn the repository's name
    endpoint_kind endpoint;
    bool is_repeat; // it is the same call as the one before, with another ref or node

    // These stay in the worker.
    slice node;              // the id that has yet to give the repository
    bool takes_nodes_ref;    // and the ref
    const json_t *arguments; // or NULL
} request_action;

// A request's actions. {0} is a request that has not been read.
typedef struct {
    request_action *items;
    size_t count;
    action_topics read_for;
    bool is_by_repository; // it is for GitHub, where an answer holds for one repository
    // The `json=` conditions that hold for its body and those that do not, with spaces between. A condition
    // in neither list is in doubt.
    slice holds, fails;
    size_t allowed_pushes; // in a question: how many more refs the request pushes, which need no answer
    slice cause;           // why some of it could not be read, or empty
    slice through;         // the host of a model's API that would make this request for the client, or empty
    arena memory;
} action_list;

// "fetch", "push" or "delete"; "" for GIT_NO_VERB.
const char *git_verb_name(git_verb self);
// Whether it stands for any ref below a prefix.
bool action_has_open_ref(const request_action *self);
// Appends "git push refs/heads/main", "tool delete_issue" and the like, and nothing for a plain request. An
// API's call that moves a ref has two such texts, with `between` between them. None names the repository.
void action_describe(const request_action *self, const char *between, buffer *out);

// Whether an answer about this action could stand for others that the owner has not seen.
bool action_is_vague(const request_action *self, const action_list *all);

// Copies the texts.
MUST_USE status action_list_add(action_list *self, request_action added);
// Whether stile looked up the repository of any of them. Takes NULL.
bool action_list_was_looked_up(const action_list *self);
// Appends a line for each text that differs, and for each condition that holds. After about `most` bytes, the
// last line counts the actions that are left.
void action_list_describe(const action_list *self, size_t most, buffer *out);
// An array of all those lines. NULL if out of memory.
json_t *action_list_to_json(const action_list *self);
// The repositories that it concerns, as repository_patterns_cover takes them. Nothing if any is in doubt, or
// there are hundreds.
void action_list_put_repositories(const action_list *self, buffer *out);
// Leaves out what stays in the worker.
void action_list_pack(const action_list *self, buffer *out);
// Checks what a worker sent. Free `out` after a failure too.
MUST_USE status action_list_unpack(slice packed, action_list *out);
void action_list_free(action_list *self);

// Whether a list with `separator` between its items has exactly this one.
bool action_words_have(slice words, char separator, slice wanted);
