#include "server/probe/cuda/cards.h"

#include <algorithm>

namespace capsd {
namespace {

using Cards = std::vector<NvidiaCard>;

bool Anonymous(const Device& device) { return device.uuid.empty() && device.pci_address.empty(); }

bool SameKnown(std::string_view a, std::string_view b) { return !a.empty() && a == b; }

template <typename Predicate>
NvidiaCard* Find(Cards& cards, Predicate wanted) {
  const auto found = std::find_if(cards.begin(), cards.end(), wanted);
  return found == cards.end() ? nullptr : &*found;
}

bool HasUuid(const NvmlGpu& gpu, std::string_view uuid) {
  return SameKnown(gpu.device.uuid, uuid) ||
         std::any_of(gpu.mig.instances.begin(), gpu.mig.instances.end(),
                     [&](const Device& instance) { return SameKnown(instance.uuid, uuid); });
}

// Virtual machines can give several cards one address, so an address takes one entry of each
// source, unless the entries are MIG instances.
void AddNvml(const NvmlGpu& gpu, Cards& cards) {
  NvidiaCard* card = Find(cards, [&](const NvidiaCard& each) {
    return each.nvml == nullptr && SameKnown(each.address(), gpu.device.pci_address);
  });
  (card != nullptr ? *card : cards.emplace_back()).nvml = &gpu;
}

void AddCuda(const Device& device, Cards& cards) {
  const auto has_room = [&](const NvidiaCard& each) {
    return each.cuda.empty() || device.partition == true;
  };
  NvidiaCard* card = Find(cards, [&](const NvidiaCard& each) {
    return has_room(each) && each.nvml != nullptr && HasUuid(*each.nvml, device.uuid);
  });
  if (card == nullptr) {
    card = Find(cards, [&](const NvidiaCard& each) {
      return has_room(each) && SameKnown(each.address(), device.pci_address);
    });
  }
  (card != nullptr ? *card : cards.emplace_back()).cuda.push_back(&device);
}

// An entry with no identity stands for one of the cards that its source did not name, if there
// are any. `has` says whether the source named a card, and `give` hands the entry to one.
// Returns an entry that could not be placed, or null.
template <typename Entry, typename Has, typename Give>
const Entry* PlaceAnonymous(const std::vector<const Entry*>& entries, Cards& cards, Has has,
                            Give give) {
  if (entries.empty()) return nullptr;
  const auto open = [&](const NvidiaCard& card) { return !has(card) && !card.foreign(); };
  const auto candidates = static_cast<size_t>(std::count_if(cards.begin(), cards.end(), open));
  if (candidates == 1 && entries.size() == 1) {
    give(*Find(cards, open), entries[0]);
    return nullptr;
  }
  for (size_t i = candidates; i < entries.size(); ++i) give(cards.emplace_back(), entries[i]);
  return candidates > 0 ? entries[0] : nullptr;
}

bool UnknownToKernel(const NvidiaCard& card) {
  const bool integrated = !card.cuda.empty() && card.cuda[0]->integrated == true;
  return card.pci == nullptr && !integrated;
}

}  // namespace

std::string_view NvidiaCard::address() const {
  if (pci != nullptr) return pci->address;
  if (nvml != nullptr && !nvml->device.pci_address.empty()) return nvml->device.pci_address;
  return cuda.empty() ? std::string_view() : cuda[0]->pci_address;
}

NvidiaCards JoinCards(const NvidiaSources& sources) {
  NvidiaCards joined;
  Cards& cards = joined.cards;
  for (const PciGpu& card : sources.kernel.cards) cards.push_back({.pci = &card});

  std::vector<const NvmlGpu*> anonymous_nvml;
  for (const NvmlGpu& gpu : sources.nvml.gpus) {
    if (!Anonymous(gpu.device)) {
      AddNvml(gpu, cards);
    } else if (gpu.error != nvml::kNoPermission) {  // NVML counts other jobs' cards too.
      anonymous_nvml.push_back(&gpu);
    }
  }
  std::vector<const Device*> anonymous_cuda;
  for (const Device& device : sources.cuda.devices) {
    if (Anonymous(device)) {
      anonymous_cuda.push_back(&device);
    } else {
      AddCuda(device, cards);
    }
  }

  joined.other_bus = std::any_of(cards.begin(), cards.end(), UnknownToKernel);
  if (joined.other_bus) {
    std::erase_if(cards, [](const NvidiaCard& card) {
      return card.nvml == nullptr && card.cuda.empty() && !card.foreign();
    });
  }
  joined.stray_nvml = PlaceAnonymous(
      anonymous_nvml, cards, [](const NvidiaCard& card) { return card.nvml != nullptr; },
      [](NvidiaCard& card, const NvmlGpu* gpu) { card.nvml = gpu; });
  joined.stray_cuda = PlaceAnonymous(
      anonymous_cuda, cards, [](const NvidiaCard& card) { return !card.cuda.empty(); },
      [](NvidiaCard& card, const Device* device) { card.cuda.push_back(device); });
  return joined;
}

bool DisagreeOnMig(const NvidiaCard& card) {
  if (card.nvml == nullptr || !card.nvml->mig.enabled) return false;
  return std::any_of(card.cuda.begin(), card.cuda.end(), [&](const Device* device) {
    return device->partition && device->partition != card.nvml->mig.enabled;
  });
}

}  // namespace capsd
