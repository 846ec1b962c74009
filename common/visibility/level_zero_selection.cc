// ZE_FLAT_DEVICE_HIERARCHY and ZE_AFFINITY_MASK, as Intel's driver reads them.
#include <algorithm>

#include "common/base/text.h"
#include "common/visibility/selection.h"

namespace capsd {
namespace {

constexpr std::string_view kMask = "ZE_AFFINITY_MASK";

using Devices = std::vector<ViewDevice>;
using TileFlags = std::vector<std::vector<bool>>;  // For each card, which of its tiles show.

// Whether each tile is a device, rather than each card.
bool IsFlat(const Devices& cards, const Environment& environment) {
  const auto hierarchy = environment.Get("ZE_FLAT_DEVICE_HIERARCHY");
  if (hierarchy == "FLAT" || hierarchy == "COMBINED") return true;
  if (hierarchy == "COMPOSITE") return false;
  const Device& first = *cards[0].device;
  return first.tiles.size() > 1 || first.arch == Architecture(IntelArch{"pvc"});
}

TileFlags AllTiles(const Devices& cards, bool shown) {
  TileFlags flags;
  for (const ViewDevice& card : cards) {
    flags.emplace_back(std::max<size_t>(card.device->tiles.size(), 1), shown);
  }
  return flags;
}

// A mask never reorders, and passes over what is out of range. Nothing if an item is no number.
std::optional<TileFlags> ReadMask(std::string_view mask, const Devices& cards, bool flat) {
  TileFlags flags = AllTiles(cards, false);
  std::vector<std::pair<size_t, size_t>> tiles;
  for (size_t card = 0; card < flags.size(); ++card) {
    for (size_t tile = 0; tile < flags[card].size(); ++tile) tiles.emplace_back(card, tile);
  }
  for (const std::string_view item : Words(mask, ",")) {
    std::vector<uint32_t> path;
    for (const std::string_view part : Words(item, ".")) {
      const auto number = ReadLeadingNumber(part, 0);
      if (!number) return std::nullopt;
      path.push_back(static_cast<uint32_t>(number->value));
    }
    if (path.empty()) return std::nullopt;
    if (flat) {
      if (path.size() > 1 || path[0] >= tiles.size()) continue;
      flags[tiles[path[0]].first][tiles[path[0]].second] = true;
    } else if (path[0] < flags.size()) {
      std::vector<bool>& card = flags[path[0]];
      if (path.size() == 1) card.assign(card.size(), true);
      if (path.size() == 2 && path[1] < card.size()) card[path[1]] = true;
    }
  }
  return flags;
}

// The device that some of a card's tiles make.
Device PartOf(const Device& card, const std::vector<size_t>& tiles) {
  const auto total = [&](auto member) {
    auto sum = card.tiles[tiles[0]].*member;
    for (size_t i = 1; i < tiles.size(); ++i) {
      const auto& more = card.tiles[tiles[i]].*member;
      sum = sum && more ? std::optional(*sum + *more) : std::nullopt;
    }
    return sum;
  };
  Device part = card;
  part.memory_bytes = total(&Tile::memory_bytes);
  part.compute_units = total(&Tile::compute_units);
  part.l2_cache_bytes = total(&Tile::l2_cache_bytes);
  part.uuid.clear();
  part.tiles.clear();
  part.partition = true;
  part.partition_info = {
      .kind = "tile", .index = static_cast<uint32_t>(tiles[0]), .parent_uuid = card.uuid};
  return part;
}

Selection Show(const Devices& cards, const TileFlags& flags, bool flat) {
  auto derived = std::make_shared<std::vector<Device>>();
  size_t most = 0;
  for (const ViewDevice& card : cards) most += card.device->tiles.size();
  derived->reserve(most);
  Devices shown;
  const auto show_part = [&](ViewDevice card, const std::vector<size_t>& tiles) {
    card.device = &derived->emplace_back(PartOf(*card.device, tiles));
    shown.push_back(card);
  };
  for (size_t i = 0; i < cards.size(); ++i) {
    std::vector<size_t> tiles;
    for (size_t tile = 0; tile < flags[i].size(); ++tile) {
      if (flags[i][tile]) tiles.push_back(tile);
    }
    if (tiles.size() == flags[i].size() && (!flat || tiles.size() == 1)) {
      shown.push_back(cards[i]);
    } else if (flat) {
      for (const size_t tile : tiles) show_part(cards[i], {tile});
    } else if (!tiles.empty()) {
      show_part(cards[i], tiles);
    }
  }
  Selection selection = Selection::Exactly(std::move(shown));
  selection.derived = std::move(derived);
  return selection;
}

}  // namespace

Selection SelectLevelZero(Devices cards, const JobContext& job) {
  const Environment& environment = job.environment;
  const bool has_order = KeepListedInRuntimeOrder(cards);
  if (environment.Get("ZE_ENABLE_PCI_ID_DEVICE_ORDER") == "1") {
    SortByPciAddress(cards);
  } else if (!has_order) {
    SortByPciAddress(cards);
    std::stable_partition(cards.begin(), cards.end(),
                          [](const ViewDevice& card) { return card.device->integrated != true; });
  }
  const bool flat = IsFlat(cards, environment);
  const auto mask = environment.GetNonEmpty(kMask);
  if (!mask || mask == "default") return Show(cards, AllTiles(cards, true), flat);
  const auto flags = ReadMask(*mask, cards, flat);
  if (!flags) {
    return Selection::None(Assignment(kMask, *mask) +
                           " is not a list of numbers, so Level Zero will not start");
  }
  Selection selection = Show(cards, *flags, flat);
  if (selection.devices.empty())
    selection.note = Assignment(kMask, *mask) + " hides every Intel GPU";
  return selection;
}

}  // namespace capsd
