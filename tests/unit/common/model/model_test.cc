#include <gtest/gtest.h>

#include "common/model/snapshot.h"
#include "common/model/version.h"

namespace capsd {
namespace {

static_assert(!std::totally_ordered<AmdArch> && !std::totally_ordered_with<NvidiaArch, AmdArch>);

TEST(Architecture, NamesSurviveParsing) {
  for (const char* name : {"sm_90", "sm_121", "gfx90a", "gfx1100", "xe_12_60"}) {
    EXPECT_EQ(Name(ParseArchitecture(name).value()), name);
  }
  EXPECT_EQ(ParseArchitecture("GFX90A"), Architecture(AmdArch{9, 0, 10}));
  EXPECT_EQ(ParseArchitecture("SM_121"), Architecture(NvidiaArch{12, 1}));
}

TEST(Architecture, MalformedNamesAreRefused) {
  for (const char* name : {"", "90", "sm_9", "sm_090", "sm_90a", "gfx9", "gfx90z", "xe_12"}) {
    EXPECT_FALSE(ParseArchitecture(name)) << name;
  }
  EXPECT_FALSE(ParseArchitecture("sm_90", Vendor::kAmd));
}

TEST(Device, AnotherVendorsMechanismIsNoWhateverWasStored) {
  Device device{.vendor = Vendor::kAmd};
  device.features.Set(FeatureNamed("tma"), Truth::kYes);
  EXPECT_EQ(device.Has(FeatureNamed("tma")), Truth::kNo);
  EXPECT_EQ(device.Has(FeatureNamed("mfma")), Truth::kUnknown);
}

TEST(Device, IndicesAreShownAsRuns) { EXPECT_EQ(FormatIndices({0, 1, 2, 3, 6}), "0-3, 6"); }

TEST(Backend, AStateFromANewerDaemonIsNoEvidenceOfHavingLooked) {
  EXPECT_FALSE(Looked(ParseBackendState("resting")));
  EXPECT_TRUE(Looked(ParseBackendState("absent")));
}

TEST(Version, KeepsHowManyNumbersWereGiven) {
  EXPECT_EQ(Version::Parse("580.65.06").value().parts[2], 6U);
  EXPECT_EQ(Version::ParsePrefix("6.0.2-115").value().size, 3U);
  for (const char* bad : {"", "9.", ".9", "9..1", "6.0.2-115", "1.2.3.4.5.6.7"}) {
    EXPECT_FALSE(Version::Parse(bad)) << bad;
  }
}

}  // namespace
}  // namespace capsd
