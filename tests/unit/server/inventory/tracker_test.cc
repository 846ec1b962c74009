#include "server/inventory/tracker.h"

#include <gtest/gtest.h>

#include <random>

#include "common/base/text.h"

namespace capsd {
namespace {

using namespace std::chrono_literals;
using enum BackendState;

Signs Driver(const std::string& version) { return {.fixed = {{"/sys/module/nvidia", version}}}; }

Signs WithNode(Signs signs) {
  signs.on_demand["/dev/nvidia0"] = "0";
  return signs;
}

Findings Found(BackendState state, const std::string& name = "H100") {
  Findings findings = NoFindings(kProbeKinds[0], state, "");
  findings.devices.push_back({.name = name});
  return findings;
}

class TrackerTest : public testing::Test {
 protected:
  TrackerTest() { tracker_.Observe(Driver("1"), now_); }

  void StartWhenDue() {
    ASSERT_TRUE(tracker_.due());
    now_ = std::max(now_, tracker_.due().value_or(now_));
    tracker_.Start();
  }
  void Probe(Findings findings) {
    StartWhenDue();
    tracker_.Report(std::move(findings), now_);
  }
  BackendState state() const { return tracker_.served().status.state; }

  Instant now_;
  Tracker tracker_{kProbeKinds[0], now_};
};

TEST_F(TrackerTest, ProbesAtOnceAndThenNeverWhileNothingChanges) {
  EXPECT_EQ(state(), kProbing);
  EXPECT_EQ(tracker_.due(), now_);
  Probe(Found(kOk));
  EXPECT_EQ(tracker_.Observe(Driver("1"), now_ + 24h), std::nullopt);
  EXPECT_EQ(state(), kOk);
  EXPECT_EQ(tracker_.due(), std::nullopt);
  EXPECT_FALSE(tracker_.awaited());
}

TEST_F(TrackerTest, AChangeWithdrawsTheFactsAndABurstIsOneProbe) {
  Probe(Found(kOk));
  EXPECT_EQ(tracker_.Observe(Driver("2"), now_), "/sys/module/nvidia changed");
  EXPECT_EQ(state(), kProbing);
  EXPECT_TRUE(tracker_.served().devices.empty());
  tracker_.Observe(Driver("3"), now_ + 100ms);
  EXPECT_EQ(tracker_.due(), now_ + 100ms + kSettleTime);
  Probe(Found(kOk));
  EXPECT_EQ(state(), kOk);
  EXPECT_EQ(tracker_.due(), std::nullopt);
}

TEST_F(TrackerTest, NothingOfARunThatAChangeOvertookIsServed) {
  StartWhenDue();
  tracker_.Report(Found(kProbing), now_);
  EXPECT_EQ(tracker_.served().devices.size(), 1U);
  tracker_.Observe(Driver("2"), now_);
  EXPECT_EQ(tracker_.due(), std::nullopt) << "one child at a time";
  tracker_.Observe(Driver("1"), now_);  // Changing back does not undo it.
  tracker_.Report(Found(kProbing), now_);
  tracker_.Report(Found(kOk), now_);
  EXPECT_TRUE(tracker_.served().devices.empty());
  EXPECT_TRUE(tracker_.awaited());
  EXPECT_EQ(tracker_.due(), now_ + kSettleTime);
}

TEST_F(TrackerTest, AProbeThatAlwaysChangesTheNodeIsHeldBack) {
  for (unsigned run = 0; run < 5; ++run) {
    StartWhenDue();
    tracker_.Observe(Driver("2"), now_);
    tracker_.Report(Found(kOk), now_);
    tracker_.Observe(Driver("1"), now_);
    EXPECT_EQ(tracker_.due(), now_ + (run == 0 ? kSettleTime : RetryDelay(run)));
  }
}

TEST_F(TrackerTest, FilesThatAGoodProbeMadeAreNoChange) {
  StartWhenDue();
  EXPECT_EQ(tracker_.Observe(WithNode(Driver("1")), now_), std::nullopt);
  tracker_.Report(Found(kOk), now_);
  EXPECT_EQ(tracker_.Observe(WithNode(Driver("1")), now_), std::nullopt);
  EXPECT_EQ(state(), kOk);
  EXPECT_EQ(tracker_.due(), std::nullopt);
}

TEST_F(TrackerTest, FilesThatAProbeMayHaveMissedCauseOneMore) {
  Findings missed = Found(kOk);
  missed.devices[0].usable = false;
  StartWhenDue();
  tracker_.Observe(WithNode(Driver("1")), now_);
  tracker_.Report(missed, now_);
  EXPECT_EQ(state(), kProbing);
  Probe(missed);
  EXPECT_EQ(state(), kOk);
}

TEST_F(TrackerTest, AFileThatAppearsBetweenProbesIsAChange) {
  Probe(Found(kOk));
  EXPECT_EQ(tracker_.Observe(WithNode(Driver("1")), now_), "/dev/nvidia0 appeared");
}

TEST_F(TrackerTest, FailuresAreRetriedEverLaterAndAChangeStartsAfresh) {
  for (const Duration delay : {2000ms, 3000ms, 4500ms, 6750ms}) {
    Probe(Found(kFailed));
    EXPECT_EQ(tracker_.due(), now_ + delay);
    EXPECT_FALSE(tracker_.awaited());
  }
  EXPECT_EQ(RetryDelay(1'000'000), 5min);
  tracker_.Observe(Driver("2"), now_);
  Probe(Found(kFailed));
  EXPECT_EQ(tracker_.due(), now_ + 2s);
}

TEST_F(TrackerTest, OnlyAProbeThatCouldNotLookIsRetriedSoon) {
  for (const BackendState ending : {kOk, kAbsent, kDenied, kFailed, kTimedOut}) {
    tracker_.Refresh(now_);
    Probe(Found(ending));
    EXPECT_EQ(tracker_.due().has_value(), !Looked(ending)) << Name(ending);
  }
}

TEST_F(TrackerTest, AnUnusableDeviceIsLookedAtAgainNowAndThen) {
  Findings lost = Found(kOk);
  lost.devices[0].usable = false;
  Probe(lost);
  EXPECT_EQ(tracker_.due(), now_ + 5min);
}

TEST_F(TrackerTest, ARetryThatFindsTheSameIsNoNews) {
  Probe(Found(kFailed));
  const uint64_t revision = tracker_.revision();
  Findings again = Found(kFailed);
  again.status.probe_ms = 17;
  Probe(again);
  EXPECT_EQ(tracker_.revision(), revision);
  Probe(Found(kOk));
  EXPECT_GT(tracker_.revision(), revision);
}

TEST_F(TrackerTest, RefreshesShareOneProbeAndKeepTheFactsMeanwhile) {
  Probe(Found(kOk));
  tracker_.Refresh(now_);
  StartWhenDue();
  tracker_.Refresh(now_);
  tracker_.Report(Found(kProbing, "from the kernel"), now_);
  EXPECT_EQ(state(), kOk);
  EXPECT_TRUE(tracker_.awaited());
  tracker_.Report(Found(kOk), now_);
  EXPECT_FALSE(tracker_.awaited());
  EXPECT_EQ(tracker_.due(), std::nullopt);
}

// Each probe reports the node as it was at some moment of its run.
TEST_F(TrackerTest, WhatIsServedAlwaysBelongsToTheLastSignsSeen) {
  std::mt19937 random(1);
  int node = 1;
  int seen_by_probe = 0;
  int results = 0;
  for (int step = 0; step < 20'000; ++step) {
    now_ += Duration(random() % 1000);
    if (random() % 8 == 0) ++node;
    if (random() % 8 == 0) tracker_.Refresh(now_);
    if (random() % 2 == 0) seen_by_probe = node;
    tracker_.Observe(Driver(Cat(node)), now_);
    if (tracker_.due().value_or(Instant::max()) <= now_) {
      tracker_.Start();
      seen_by_probe = node;
    } else if (tracker_.running()) {
      const BackendState states[] = {kProbing, kOk, kFailed};
      tracker_.Report(Found(states[random() % 3], Cat(seen_by_probe)), now_);
    }
    for (const Device& device : tracker_.served().devices) {
      ASSERT_EQ(device.name, Cat(node)) << "step " << step;
      ++results;
    }
    ASSERT_TRUE(Looked(state()) || tracker_.running() || tracker_.due()) << "step " << step;
  }
  EXPECT_GT(results, 5'000);
}

}  // namespace
}  // namespace capsd
