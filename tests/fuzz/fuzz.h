// Each target takes any bytes. It aborts if a property fails, and the sanitizers find the rest.
#pragma once

#include "vault/match/credentials.h"

// clang-format off
#define FUZZ_TARGETS(X) \
    X(http1) X(http2) X(client_hello) X(socks) X(websocket) X(dns) X(names) X(redactor) X(archives) X(request) \
    X(actions) X(git_commands) X(graphql) X(github_nodes) X(tool_listing) X(websocket_messages) \
    X(issued) X(model) X(rules) X(vault) X(keeper) X(terminal) \
    X(env_file) X(guarded_file) X(git_settings) X(difference) X(jwt) X(login) X(agent_state) X(host_list) X(repository_rules) X(pac_response) \
    X(postgres_client) X(postgres_server) X(settings_keys) X(ssh_agent) X(command_line)
// clang-format on

#define DECLARE(name) void fuzz_##name(slice input);
FUZZ_TARGETS(DECLARE)
#undef DECLARE

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

// Made up, and pinned to a.test with a place of each kind. tests/fuzz/seeds.py has the same texts.
#define PLANTED "Zq8Lm3Xw9TbVc5Rn1Kd7Hs2Jf4GyP0aE"
#define PLANTED_STANDIN "standinAAAAbbbbCCCCddddEEEEffff0"
const credentials *fuzz_secrets(void);

// Takes a byte of the input, as the size of the pieces to split the rest into.
size_t fuzz_take_step(slice *input);
bool fuzz_has_planted(slice text);
