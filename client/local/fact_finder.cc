#include "client/local/fact_finder.h"

#include <chrono>

#include "common/base/text.h"
#include "common/os/child.h"
#include "common/os/locations.h"

namespace capsd {
namespace {

// client/python/capsd/_job_facts.py, which also documents the arguments and the reply.
constexpr char kScript[] =
#include "job_facts_py.inc"
    ;

constexpr size_t kFieldsPerFact = 3;
constexpr size_t kLongestReply = 4 << 20;
constexpr size_t kPackagesPerChild = 512;  // Keeps a command line far below the kernel's limit.
constexpr uint64_t kDefaultTimeoutSeconds = 60;
constexpr uint64_t kLongestTimeoutSeconds = 3600;

Result<uint64_t> TimeoutSeconds(const Environment& environment) {
  const auto text = environment.GetNonEmpty("CAPSD_IMPORT_TIMEOUT");
  if (!text) return kDefaultTimeoutSeconds;
  const std::optional<uint64_t> seconds = ParseUint(Trim(*text));
  if (seconds && *seconds >= 1 && *seconds <= kLongestTimeoutSeconds) return *seconds;
  return Error{Cat("CAPSD_IMPORT_TIMEOUT is ", Quoted(*text), "; give whole seconds from 1 to ",
                   kLongestTimeoutSeconds)};
}

Result<std::string> RunScript(const std::vector<std::string>& question, const std::string& python,
                              const Environment& environment) {
  const Result<uint64_t> seconds = TimeoutSeconds(environment);
  if (!seconds) return seconds.error();
  const Result<std::string> program = FindProgram(python, environment);
  if (!program) return program.error();
  std::vector<std::string> arguments = {*program, "-c", kScript, Cat(*seconds)};
  arguments.insert(arguments.end(), question.begin(), question.end());
  return AskChild(arguments, environment, std::chrono::seconds(*seconds), kLongestReply);
}

// Appends a fact for each of `keys`, all of which `question` asks about.
void AskPython(const std::vector<FactKey>& keys, const std::vector<std::string>& question,
               const std::string& python, const Environment& environment,
               std::vector<JobFact>& facts) {
  const Result<std::string> reply = RunScript(question, python, environment);
  const auto fields = reply ? Split(*reply, '\t') : std::vector<std::string_view>();
  if (fields.size() != keys.size() * kFieldsPerFact) {
    const std::string why =
        reply ? Cat(Quoted(python), " gave a garbled answer") : reply.error().message;
    for (const FactKey& key : keys) facts.push_back({.key = key, .detail = why});
    return;
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    const std::string_view* own = &fields[i * kFieldsPerFact];
    JobFact fact{.key = keys[i], .value = Printable(own[1]), .detail = Printable(own[2])};
    if (own[0] == Name(Truth::kYes)) fact.present = Truth::kYes;
    if (own[0] == Name(Truth::kNo)) fact.present = Truth::kNo;
    facts.push_back(std::move(fact));
  }
}

JobFact FindVariable(const FactKey& key, const Environment& environment) {
  const std::optional<std::string_view> value = environment.Get(key.name);
  if (!value) return {.key = key, .present = Truth::kNo, .detail = "not set"};
  return {.key = key, .present = Truth::kYes, .value = std::string(*value)};
}

}  // namespace

std::vector<JobFact> FindJobFacts(const std::vector<FactKey>& keys, const Environment& environment,
                                  const std::optional<std::string>& python) {
  std::vector<JobFact> facts;
  std::vector<std::vector<FactKey>> package_batches;
  for (const FactKey& key : keys) {
    if (key.kind == FactKey::Kind::kEnv) {
      facts.push_back(FindVariable(key, environment));
    } else if (python && key.kind == FactKey::Kind::kSymbol) {
      // A child each, since one import can crash or change the next.
      AskPython({key}, {"symbol", key.name, key.symbol}, *python, environment, facts);
    } else if (python) {
      if (package_batches.empty() || package_batches.back().size() == kPackagesPerChild) {
        package_batches.emplace_back();
      }
      package_batches.back().push_back(key);
    }
  }
  for (const std::vector<FactKey>& batch : package_batches) {
    std::vector<std::string> question = {"package"};
    for (const FactKey& key : batch) question.push_back(key.name);
    AskPython(batch, question, *python, environment, facts);
  }
  return facts;
}

}  // namespace capsd
