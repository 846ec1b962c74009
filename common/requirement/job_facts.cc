#include "common/requirement/job_facts.h"

#include "common/base/text.h"

namespace capsd {
namespace {

size_t Hash(const FactKey& key) {
  const std::hash<std::string_view> hash;
  return hash(key.name) * 31 + hash(key.symbol);
}

}  // namespace

struct JobFacts::Node {
  Known known;
  Node* next = nullptr;
};

std::string NormalizePackageName(std::string_view name) {
  std::string normal;
  for (const char c : name) {
    const bool separates = c == '-' || c == '_' || c == '.';
    if (!separates || !normal.ends_with('-')) normal += separates ? '-' : Lower(c);
  }
  return normal;
}

JobFacts::~JobFacts() {
  for (std::atomic<Node*>& bucket : buckets_) {
    for (Node* node = bucket.load(); node != nullptr;) delete std::exchange(node, node->next);
  }
}

void JobFacts::Add(JobFact fact) {
  auto* node = new Node{{std::move(fact)}};
  JobFact& added = node->known.fact;
  if (added.key.kind == FactKey::Kind::kPackage) {
    added.key.name = NormalizePackageName(added.key.name);
    node->known.version = PackageVersion::Parse(added.value);
  }
  std::atomic<Node*>& bucket = buckets_[Hash(added.key) % kBuckets];
  node->next = bucket.load();
  while (!bucket.compare_exchange_weak(node->next, node)) {
  }
}

const JobFacts::Known* JobFacts::Find(const FactKey& key) const {
  for (const Node* node = buckets_[Hash(key) % kBuckets].load(); node != nullptr;
       node = node->next) {
    if (node->known.fact.key == key) return &node->known;
  }
  return nullptr;
}

}  // namespace capsd
