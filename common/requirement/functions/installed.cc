#include "common/requirement/functions/installed.h"

#include "common/requirement/functions.h"

namespace capsd {

Status CheckDistributionName(const TermReader& reader, size_t index) {
  const std::string name = reader.Argument(index);
  if (IsWordOf(name, "-_.") && IsWordOf(name.substr(0, 1), "")) return {};
  return reader.BadArgument(index, "a distribution's name");
}

Status FindInstalledFact(const Job& job, JobFact& fact, const ReadInstalled& read) {
  const auto fail = [&](const Error& error) -> Status {
    if (IsInterruption(error)) return error;
    fact.detail = error.message;
    return {};
  };
  const auto read_from = [&](const Distribution& distribution, const PythonPath& path) -> Status {
    Result<std::string> payload = read(distribution, path);
    if (!payload) return fail(payload.error());
    fact = {fact.key, Truth::kYes, *std::move(payload)};
    return {};
  };
  if (const auto last = LastFoundDistribution(job, fact.key.keys[0])) {
    return read_from(last->distribution, last->path);
  }
  const Result<PythonPath> path = FindPythonPath(job);
  if (!path) return fail(path.error());
  const Result<std::optional<Distribution>> found = FindDistribution(*path, fact.key.keys[0], job);
  if (!found) return fail(found.error());
  if (const std::optional<Distribution>& distribution = *found) {
    return read_from(*distribution, *path);
  }
  fact.present = Truth::kNo;
  return {};
}

std::string WhyNotPresent(const JobFact& fact) {
  return fact.DetailOr(fact.present == Truth::kNo ? "not installed" : "the job could not tell");
}

}  // namespace capsd
