// Job facts in their public form.
#pragma once

#include "capsd/capsd.h"
#include "common/requirement/job_facts.h"

namespace capsd::capi {

// An unknown fact that points into `key`.
capsd_fact ToPublic(const FactKey& key);

}  // namespace capsd::capi
