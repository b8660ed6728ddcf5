#include "cli/accept/offer.h"

#include "audit/tally.h"
#include "base/os/prompt.h"
#include "base/os/terminal.h"
#include "cli/accept/description.h"
#include "cli/accept/needed_secrets.h"
#include "cli/run/offers.h"

// Only a no is remembered: a text that was accepted before may come back, with its branch.
// STATUS_WAITING unless it is now accepted.
static status ask(const proposal *offered) {
    CLEANUP(buffer_free) buffer both = {0}, question = {0};
    buffer_printf(&both, "%.*s%c%.*s", SLICE_ARGS(offered->accepted), offered->is_there ? '+' : '-',
                  SLICE_ARGS(offered->rules.text));
    offer_topic topic = offers_name_topic(offered->home, "rules", buffer_view(&both));
    if (offers_were_made(offered->home, topic.text))
        return STATUS_WAITING;
    TRY(description_write(offered, &question));
    buffer_put_text(&question, PROPOSAL_QUESTION);
    prompt_reply reply = prompt_yes_or_no(buffer_text(&question), false);
    if (reply == PROMPT_NO)
        offers_settle(offered->home, topic.text);
    if (reply != PROMPT_YES)
        return STATUS_WAITING;
    TRY(proposal_accept(offered));
    if (needed_secrets_settle(offered->home, true))
        terminal_notice("%s", status_message());
    return STATUS_OK;
}

static status settle(proposal *offered, bool asks) {
    TRY(proposal_open(offered));
    TRY(proposal_is_accepted(offered) ? STATUS_OK : proposal_parse(offered));
    return proposal_is_accepted(offered) ? STATUS_OK : asks ? ask(offered) : STATUS_WAITING;
}

void proposal_offer(const home *where, bool asks) {
    CLEANUP(proposal_free) proposal offered = {.home = where};
    status result = settle(&offered, asks);
    if (!result)
        return;
    if (result != STATUS_WAITING)
        terminal_notice("%s", status_message());
    const char *next = result == STATUS_WAITING ? "; to see it: stile accept" : "";
    if (offered.has_copy)
        terminal_notice(PROPOSAL_NAME " has changed, and what you accepted still holds%s", next);
    else
        terminal_notice("this project's " PROPOSAL_NAME " does not count, as you have not accepted it%s",
                        next);
}

status proposal_save_learned(const home *where, const char *session) {
    OWNED(json_decref) json_t *totals = NULL;
    TRY(tally_session(where, session, &totals, &(bool){false}));
    const json_t *learned = json_object_get(totals, "learned");
    if (!json_array_size(learned))
        return STATUS_OK;
    CLEANUP(buffer_free) buffer lines = {0};
    for (size_t i = 0; i < json_array_size(learned); i++)
        buffer_printf(&lines, "%s\n", json_string_value(json_array_get(learned, i)));
    TRY(buffer_status(&lines));
    bool has_grown = false;
    if (proposal_extend(where, buffer_view(&lines), &has_grown))
        return failure(STATUS_REFUSED, "the rules were not saved: %s", status_message());
    terminal_notice("the rules %s " PROPOSAL_NAME
                    ". The command chose those hosts, so read them; then: stile accept",
                    has_grown ? "are now in" : "were already in");
    return STATUS_OK;
}
