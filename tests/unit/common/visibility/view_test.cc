#include "common/visibility/view.h"

#include "common/base/text.h"
#include "tests/support/imagined_node.h"
#include "tests/support/text_checks.h"

namespace capsd {
namespace {

// The snapshot positions by ordinal: "2 0". Candidates follow as "1-2 of {3 4}", and "..." marks
// an open end.
std::string Shown(const View& view) {
  std::vector<std::string> words;
  std::vector<uint32_t> candidates;
  for (size_t i = 0; i < view.devices.size(); ++i) {
    const uint32_t index = view.devices[i].node_index;
    if (i < view.known) words.push_back(Cat(index));
    if (i >= view.known) candidates.push_back(index);
  }
  if (!candidates.empty()) {
    words.push_back(
        Cat(view.least_extra, '-', view.most_extra, " of {", Join(candidates, " "), '}'));
  }
  if (view.open_ended) words.emplace_back("...");
  return Join(words, " ");
}

std::string Shown(const Snapshot& node, const JobContext& job = {}) {
  return Shown(JobView(Share(node), job));
}

void ExpectMasks(const Snapshot& node, std::string_view variable,
                 std::initializer_list<std::pair<const char*, const char*>> cases,
                 Environment environment = {}) {
  for (const auto& [mask, expected] : cases) {
    environment.Set(variable, mask);
    EXPECT_EQ(Shown(node, {.environment = environment}), expected) << variable << '=' << mask;
  }
}

TEST(CudaView, MasksReorderEndAtABadItemAndRefuseRepeats) {
  ExpectMasks(ImagineNode("sm_90 sm_90 sm_90"), "CUDA_VISIBLE_DEVICES",
              {{"2,0", "2 0"},
               {"0,7,1", "0"},
               {"1,1", ""},
               {"", ""},
               {"GPU-2,GPU-0", "2 0"},
               {"GPU-2,0", "2"},
               {"0,GPU-2", "0"}});
}

TEST(CudaView, OdditiesMeasuredOnDriver580) {
  const Snapshot node = ImagineNode("sm_90");
  ExpectMasks(node, "CUDA_VISIBLE_DEVICES",
              {{"08", ""},
               {"0x1", "0"},
               {"0gpu,0", ""},
               {"18446744069414584320", "0"},
               {"-18446744073709551616", ""},
               {"GPU-0-0--0", "0"},
               {"GPU-00 ", ""},
               {"GPU--", "0"},
               {"GPU-0,MIG-0", ""}});
  ExpectMasks(node, "CUDA_DEVICE_ORDER", {{"FASTEST_FIRST", "0"}, {"pci_bus_id", ""}, {"", ""}});
}

TEST(CudaView, AnAmbiguousUuidEndsTheList) {
  Snapshot node = ImagineNode("sm_90 sm_90 sm_90");
  node.devices[1].uuid = "GPU-20000000";
  ExpectMasks(node, "CUDA_VISIBLE_DEVICES", {{"GPU-0,GPU-2", "0"}, {"GPU-20", "1"}});
}

TEST(CudaView, IndicesFollowCudasOrderUnlessPciOrderIsAskedFor) {
  Snapshot node = ImagineNode("sm_75 sm_90");
  std::swap(node.devices[0].runtime_index, node.devices[1].runtime_index);
  ExpectMasks(node, "CUDA_VISIBLE_DEVICES", {{"0", "1"}});
  ExpectMasks(node, "CUDA_VISIBLE_DEVICES", {{"0", "0"}}, {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}});
}

TEST(CudaView, AnOrderThatCudaNeverGaveIsNotGuessed) {
  Snapshot node = ImagineNode("sm_75 sm_90");
  for (Device& device : node.devices) device.runtime_index.reset();
  ExpectMasks(node, "CUDA_VISIBLE_DEVICES", {{"1", "1-1 of {0 1}"}, {"GPU-1", "1"}});
  EXPECT_EQ(Shown(node, {.environment = {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}}), "0 1");
}

TEST(CudaView, ALostGpuIsLeftOutAndNoOtherShifts) {
  Snapshot node = ImagineNode("sm_90 sm_90 sm_90");
  node.devices[1].runtime_index.reset();
  node.devices[1].usable = false;
  node.devices[2].runtime_index = 1;
  ExpectMasks(node, "CUDA_VISIBLE_DEVICES", {{"1", "2"}, {"GPU-2", "2"}, {"GPU-1", ""}});
}

Snapshot MigNode(const char* driver) {
  Snapshot node = ImagineNode("sm_90 sm_90 sm_90");
  node.backends[0].driver_version = driver;
  for (uint32_t i = 0; i < 3; ++i) {
    Device& device = node.devices[i];
    device.uuid.replace(0, 3, "MIG");
    device.runtime_index.reset();
    device.partition = true;
    device.partition_info = {
        .kind = "mig", .parent_uuid = "GPU-abcd", .gpu_instance = i / 2, .compute_instance = i % 2};
  }
  return node;
}

TEST(CudaView, MigInstancesAreKnownOnlyWhenNamed) {
  EXPECT_EQ(Shown(MigNode("580.65")), "1-3 of {0 1 2}");
  ExpectMasks(MigNode("580.65"), "CUDA_VISIBLE_DEVICES",
              {{"MIG-2", "2"},
               {"MIG-GPU-abcd/0/1", "1"},
               {"MIG-2,MIG-0", "2 0"},
               {"MIG-0,MIG-1", "1-2 of {0 1}"},
               {"GPU-abcd", "1-3 of {0 1 2}"},
               {"0", "1-1 of {0 1 2}"},
               {"1", "0-1 of {0 1 2}"}});
  ExpectMasks(MigNode("550.54"), "CUDA_VISIBLE_DEVICES", {{"MIG-2,MIG-0", "1-2 of {2 0}"}});
  EXPECT_EQ(Shown(MigNode("550.54"), {.unreachable_nodes = {"/dev/gpu0", "/dev/gpu2"}}), "1");
}

TEST(HipView, RocrsMaskHasItsOwnRules) {
  ExpectMasks(ImagineNode("gfx942 gfx942 gfx942"), "ROCR_VISIBLE_DEVICES",
              {{"2, 0", "2 0"},
               {"0,0,1", "0"},
               {"0x1,+2", "1 2"},
               {"1gpu", ""},
               {"0,,1", ""},
               {"0,1,", "0 1"},
               {"gpu-2,0", "2 0"},
               {"GPU-", ""},
               {"", ""}});
}

TEST(HipView, MasksStack) {
  const Snapshot node = ImagineNode("gfx942 gfx942 gfx942 gfx942");
  const Environment rocr = {{"ROCR_VISIBLE_DEVICES", "2,3"}};
  ExpectMasks(node, "HIP_VISIBLE_DEVICES", {{"1", "3"}, {"2,3", ""}}, rocr);
  ExpectMasks(node, "CUDA_VISIBLE_DEVICES", {{"1", "3"}}, rocr);
}

TEST(HipView, AGpuThatHipDropsKeepsItsPlaceInTheMasks) {
  Snapshot node = ImagineNode("gfx90a gfx942 gfx90a");
  node.devices[1].usable = false;
  EXPECT_EQ(Shown(node, {.same_runtime = true}), "0 2");
  EXPECT_EQ(Shown(node), "0 1-2 of {1 2}");
  EXPECT_TRUE(JobView(Share(node), {}).job_runtime_may_differ);
  ExpectMasks(node, "HIP_VISIBLE_DEVICES", {{"2", "2"}});
}

TEST(HipView, AnOverrideChangesTheNameAndAddsNoHardware) {
  const View view = JobView(Share(ImagineNode("gfx1151")),
                            {.environment = {{"HSA_OVERRIDE_GFX_VERSION", "12.0.1"}}});
  const Device& device = *view.devices.at(0).device;
  EXPECT_EQ(Name(device.arch.value()), "gfx1201");
  EXPECT_EQ(Name(device.physical_arch.value()), "gfx1151");
  EXPECT_EQ(device.Has(FeatureNamed("matrix_fp8_ocp")), Truth::kNo);
  EXPECT_EQ(device.Has(FeatureNamed("amd_wmma")), Truth::kYes);
  EXPECT_EQ(device.usable, std::nullopt);
  ExpectMasks(ImagineNode("gfx1151"), "HSA_OVERRIDE_GFX_VERSION",
              {{"", ""}, {"11.0", ""}, {"64.0.0", ""}, {"11.0.0", "0"}});
}

TEST(HipView, OneNodesOverrideWinsAndCountsOnlyReachableNodes) {
  Snapshot node = ImagineNode("gfx1031 gfx1031 gfx1031");
  for (uint32_t i = 0; i < 3; ++i) node.devices[i].kfd_node = i + 1;
  const View view = JobView(Share(node), {.environment = {{"HSA_OVERRIDE_GFX_VERSION", "10.3.0"},
                                                          {"HSA_OVERRIDE_GFX_VERSION_2", "9.0.10"}},
                                          .unreachable_nodes = {"/dev/gpu0"}});
  EXPECT_EQ(Name(view.devices.at(0).device->arch.value()), "gfx1030");
  EXPECT_EQ(Name(view.devices.at(1).device->arch.value()), "gfx90a");
}

TEST(HipView, TheJobsXnackOutranksTheDaemons) {
  Snapshot node = ImagineNode("gfx90a");
  node.devices[0].xnack = false;
  const View view = JobView(Share(node), {.environment = {{"HSA_XNACK", "1"}}});
  EXPECT_EQ(view.devices.at(0).device->xnack, std::nullopt);
}

Snapshot TiledNode() {
  Snapshot node = ImagineNode("pvc pvc");
  for (Device& card : node.devices) card.tiles = {{.memory_bytes = 1}, {.memory_bytes = 2}};
  return node;
}

TEST(LevelZeroView, TilesAreDevicesByDefaultAndAMaskNeverReorders) {
  ExpectMasks(
      TiledNode(), "ZE_AFFINITY_MASK",
      {{"", "0 0 1 1"}, {"default", "0 0 1 1"}, {"3,9,0,0", "0 1"}, {"0.1", ""}, {"0,junk", ""}});
  ExpectMasks(ImagineNode("dg1 dg1"), "ZE_AFFINITY_MASK", {{"1.0", "1"}, {"-1,1gpu", "1"}});
}

TEST(LevelZeroView, ACardCutToOneTileHasThatTilesMemory) {
  const View view = JobView(
      Share(TiledNode()),
      {.environment = {{"ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"}, {"ZE_AFFINITY_MASK", "0,1.1"}}});
  ASSERT_EQ(Shown(view), "0 1");
  EXPECT_EQ(view.devices[0].device->memory_bytes, uint64_t{80} << 30);
  EXPECT_EQ(view.devices[1].device->memory_bytes, 2U);
}

TEST(View, ACgroupRenumbersBeforeTheMask) {
  const Snapshot node = ImagineNode("sm_80 sm_90 sm_80");
  EXPECT_EQ(Shown(node, {.environment = {{"CUDA_VISIBLE_DEVICES", "0"}},
                         .unreachable_nodes = {"/dev/gpu0", "/dev/gpu2"}}),
            "1");
}

TEST(View, ARenderNodeWithoutTheRuntimesOwnFileIsNoGpu) {
  Snapshot node = ImagineNode("gfx942");
  node.backends[1].device_nodes = {"/dev/kfd"};
  const View view = JobView(Share(node), {.unreachable_nodes = {"/dev/kfd"}});
  EXPECT_EQ(Shown(view), "");
  EXPECT_TRUE(Contains(view.note, "/dev/kfd"));
}

TEST(View, TheRuntimeIsTheFirstWithADiscreteGpuInReachBeforeAnyMask) {
  Snapshot node = ImagineNode("sm_90 gfx1103 dg1");
  node.devices[1].integrated = true;
  EXPECT_EQ(Shown(node), "0");
  EXPECT_EQ(Shown(node, {.environment = {{"CUDA_VISIBLE_DEVICES", ""}}}), "");
  EXPECT_EQ(Shown(node, {.unreachable_nodes = {"/dev/gpu0"}}), "2");
  EXPECT_EQ(Shown(node, {.unreachable_nodes = {"/dev/gpu0", "/dev/gpu2"}}), "1");
  EXPECT_EQ(Shown(node, {.runtime = Vendor::kAmd}), "1");
}

TEST(View, NoGpuIsCertainOnlyIfEveryBackEndLooked) {
  Snapshot node = ImagineNode("");
  EXPECT_EQ(Shown(node), "");
  for (const BackendState state : {BackendState::kProbing, BackendState::kDenied,
                                   BackendState::kFailed, BackendState::kTimedOut}) {
    node.backends[1].state = state;
    EXPECT_EQ(Shown(node), "...");
    EXPECT_EQ(Shown(NodeView(Share(node))), "...");
    EXPECT_EQ(Shown(node, {.runtime = Vendor::kNvidia}), "");
  }
  EXPECT_EQ(Shown(Snapshot{}), "...");
}

TEST(View, AnotherVendorDoesNotAnswerWhileTheFirstsFactsAreWithdrawn) {
  Snapshot node = ImagineNode("gfx942");
  node.backends[0] = {.name = "cuda", .state = BackendState::kProbing};
  EXPECT_EQ(Shown(node), "0-1 of {0} ...");
  EXPECT_EQ(Shown(node, {.runtime = Vendor::kAmd}), "0");
}

TEST(View, AListThatMayBeShortIsOpenEnded) {
  Snapshot node = ImagineNode("sm_90");
  node.backends[0].state = BackendState::kFailed;
  EXPECT_EQ(Shown(node), "0");
  node.backends[0].kernel_listed = false;
  EXPECT_EQ(Shown(node), "0-1 of {0} ...");
  EXPECT_EQ(Shown(NodeView(Share(node))), "0 ...");
}

TEST(View, WslWithNoRuntimeToAskIsInDoubt) {
  Snapshot node = ImagineNode("");
  node.host.wsl = true;
  const View view = JobView(Share(node), {});
  EXPECT_EQ(Shown(view), "...");
  EXPECT_TRUE(view.job_runtime_may_differ);
  EXPECT_TRUE(Contains(view.note, "WSL"));
}

TEST(View, AnIntegratedGpuDoesNotAnswerForACardThatAHungProbeMayHide) {
  Snapshot node = ImagineNode("gfx1103");
  node.backends[0] = {.name = "cuda", .state = BackendState::kTimedOut, .kernel_listed = false};
  EXPECT_EQ(Shown(node), "0");
  node.devices[0].integrated = true;
  EXPECT_EQ(Shown(node), "0-1 of {0} ...");
  node.backends[0].kernel_listed = true;
  EXPECT_EQ(Shown(node), "0");
}

}  // namespace
}  // namespace capsd
