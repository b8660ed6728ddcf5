// Finds what the head of a response issues: a redirect, cookies, and the realm of a registry's tokens.
#pragma once

#include "proxy/filter/issued/issuer.h"
#include "proxy/wire/message.h"

void issuing_head_read(const issuer *from, const http_head *response);
