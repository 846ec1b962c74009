#include "server/rpc/check.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <cerrno>

#include "common/base/text.h"
#include "common/requirement/evaluate.h"
#include "common/visibility/variables.h"
#include "proto/convert/convert.h"
#include "proto/convert/wire_text.h"
#include "server/rpc/limits.h"

namespace capsd {
namespace {

Error Invalid(std::string message) { return {std::move(message), EINVAL}; }

Status CheckSizes(const v1::CheckRequest& request) {
  const struct {
    size_t count;
    size_t limit;
    std::string_view what;
  } lists[] = {
      {request.job().environment().size(), kMaxContextVariables, "variables"},
      {static_cast<size_t>(request.job().facts_size()), kMaxContextFacts, "job facts"},
      {static_cast<size_t>(request.job().unreachable_nodes_size()), kMaxContextNodes,
       "unreachable nodes"},
      {static_cast<size_t>(request.gates_size()), kMaxCallerGates, "gates"},
  };
  for (const auto& [count, limit, what] : lists) {
    if (count > limit) {
      return Error{Cat("the request has ", count, " ", what, "; the limit is ", limit), EAGAIN};
    }
  }
  return {};
}

Vocabulary MakeVocabulary(const ServedState& state, std::shared_ptr<const GateSet> gates) {
  return {.snapshot = state.snapshot.get(),
          .catalog = [&state] { return state.catalog; },
          .gates = [gates = std::move(gates)] { return gates; }};
}

Result<std::shared_ptr<const GateSet>> WithCallerGates(const v1::CheckRequest& request,
                                                       const ServedState& state) {
  if (request.gates().empty()) return state.gates;
  std::vector<Gate> own;
  for (const v1::Gate& message : request.gates()) {
    own.push_back(FromProto(message));
    if (own.back().name.empty()) return Error{"one of the request's gates has no name"};
    if (own.back().file.empty()) own.back().file = "the request";
  }
  auto gates = std::make_shared<GateSet>(*state.gates);
  gates->Add(own);
  if (Status checked = CheckGates(own, MakeVocabulary(state, gates)); !checked) {
    return checked.error();
  }
  return std::shared_ptr<const GateSet>(std::move(gates));
}

Result<Requirement> Compile(const v1::CheckRequest& request, const ServedState& state) {
  const auto gates = WithCallerGates(request, state);
  if (!gates) return gates.error();
  return Requirement::Compile(FromWire(request.requirement()), MakeVocabulary(state, *gates));
}

// protobuf refuses a whole message for one string that is not UTF-8. If that is the requirement,
// the compiler can point at the place.
Error WhyUnreadable(const std::string& bytes, const ServedState& state) {
  google::protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromString(bytes)) return Invalid("the request is not a protobuf message");
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() != v1::CheckRequest::kRequirementFieldNumber ||
        field.type() != google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      continue;
    }
    const std::string_view text = field.length_delimited();
    if (ValidUtf8(text) == text) break;
    const auto compiled = Requirement::Compile(text, MakeVocabulary(state, state.gates));
    if (!compiled) return Invalid(compiled.error().message);
    break;
  }
  return Invalid("the request is not a CheckRequest, or one of its strings is not UTF-8");
}

Result<Scope> ReadScope(const v1::CheckRequest& request) {
  if (request.has_device()) return Scope::OneDevice(request.device());
  if (!request.has_at_least()) return Scope::All();
  if (request.at_least() == 0) return Invalid("at_least must be 1 or more");
  return Scope::AtLeast(request.at_least());
}

bool AsksForJobView(const v1::CheckRequest& request) {
  return request.has_job() && !request.job().whole_node();
}

Result<View> ReadView(const v1::CheckRequest& request, const ServedState& state) {
  if (!AsksForJobView(request)) return NodeView(state.snapshot);
  const v1::JobContext& job = request.job();
  JobContext context{.same_runtime = state.snapshot->recording.value_or(false)};
  if (!job.runtime().empty()) {
    context.runtime = VendorOfRuntime(job.runtime());
    if (!context.runtime) {
      return Invalid(
          Cat("unknown runtime ", Quoted(job.runtime()), "; use cuda, hip or level_zero"));
    }
  }
  for (const auto& [name, value] : job.environment()) {
    if (IsVisibilityVariable(name)) context.environment.Set(FromWire(name), FromWire(value));
  }
  context.unreachable_nodes.assign(job.unreachable_nodes().begin(), job.unreachable_nodes().end());
  return JobView(state.snapshot, context, state.catalog.get());
}

Status ReadFacts(const v1::JobContext& job, JobFacts& facts) {
  for (const auto& [name, value] : job.environment()) {
    facts.Add({{FactKey::Kind::kEnv, FromWire(name)}, Truth::kYes, FromWire(value)});
  }
  for (const v1::JobFact& message : job.facts()) {
    if (message.kind() == v1::JobFact::KIND_UNSPECIFIED) {
      return Invalid(Cat("the job fact ", Quoted(message.name()), " has no kind"));
    }
    if (auto fact = FromProto(message)) facts.Add(*std::move(fact));
  }
  return {};
}

// A visibility variable that a job's context leaves out is unset. Tells whether one was wanted.
bool AddUnsetVariables(const std::vector<FactKey>& wanted, JobFacts& facts) {
  bool added = false;
  for (const FactKey& key : wanted) {
    if (key.kind == FactKey::Kind::kEnv && IsVisibilityVariable(key.name) && !facts.Find(key)) {
      facts.Add({key, Truth::kNo});
      added = true;
    }
  }
  return added;
}

// Most clients show the reason and never look at the flag.
void NoteUnsettled(Answer& answer) {
  if (!answer.job_runtime_may_differ) return;
  answer.summary = Cat(answer.summary, answer.summary.empty() ? "" : "; ",
                       "this is for the node's runtime: a job that brings its own may fare "
                       "differently, and only a check that is not over gRPC probes that one");
}

std::string Serialize(const Answer& answer, const Snapshot& snapshot) {
  v1::CheckResponse response = ToProto(answer);
  response.set_generation(snapshot.generation.value_or(0));
  response.set_probed_at_ms(snapshot.probed_at_ms.value_or(0));
  response.set_recording(snapshot.recording.value_or(false));
  return response.SerializeAsString();
}

}  // namespace

Result<std::string> AnswerCheck(const std::string& bytes, const ServedState& state) {
  v1::CheckRequest request;
  if (!request.ParseFromString(bytes)) return WhyUnreadable(bytes, state);
  if (Status sizes = CheckSizes(request); !sizes) return sizes.error();
  const auto requirement = Compile(request, state);
  if (!requirement) return Invalid(requirement.error().message);
  const auto scope = ReadScope(request);
  if (!scope) return scope.error();
  const uint64_t generation = state.snapshot->generation.value_or(0);
  if (request.job().has_generation() && request.job().generation() != generation) {
    return Error{Cat("the context was made from generation ", request.job().generation(),
                     " and the snapshot is now ", generation, "; get it again and retry"),
                 ESTALE};
  }
  const auto view = ReadView(request, state);
  if (!view) return view.error();
  JobFacts facts;
  if (Status read = ReadFacts(request.job(), facts); !read) return read.error();

  Answer answer = Explain(*requirement, *view, facts, *scope);
  while (AsksForJobView(request) && AddUnsetVariables(answer.wanted_facts, facts)) {
    answer = Explain(*requirement, *view, facts, *scope);
  }
  if (AsksForJobView(request) && !state.snapshot->recording.value_or(false)) NoteUnsettled(answer);
  std::string reply = Serialize(answer, *state.snapshot);
  if (reply.size() <= kMaxReplyBytes) return reply;
  answer.groups.clear();
  answer.summary = Cat("the explanation is left out: it is over ", kMaxReplyBytes >> 20, " MiB");
  return Serialize(answer, *state.snapshot);
}

}  // namespace capsd
