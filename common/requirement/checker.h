// Gives a term its meaning, or says what is wrong with it and how to mend it.
#pragma once

#include "common/requirement/names.h"
#include "common/requirement/parser.h"
#include "common/requirement/term.h"

namespace capsd {

// Any term but gate(...).
Result<Term> CheckTerm(const TermSyntax& syntax, const SourceText& source, Names& names);

// The gate that a gate(...) term names.
Result<const Gate*> CheckGateTerm(const TermSyntax& syntax, const SourceText& source, Names& names);

}  // namespace capsd
