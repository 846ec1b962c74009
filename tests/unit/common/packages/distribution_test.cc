#include "common/packages/distribution.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <thread>

#include "common/base/text.h"
#include "common/cache/cache_key.h"
#include "tests/support/temp_dir.h"

namespace capsd {
namespace {

using namespace std::chrono_literals;

class Installed : public testing::Test {
 protected:
  // Returns once a further change would show in the file's times.
  void Write(std::string_view folder, std::string_view metadata) const {
    const std::string path = site_.Write(Cat(folder, "/METADATA"), metadata);
    struct stat info {};
    while (::stat(path.c_str(), &info) == 0 && ChangedJustNow(info)) {
      std::this_thread::sleep_for(5ms);
    }
  }

  Distribution Find(std::string_view name) const {
    return FindDistribution({{site_.path()}}, name, job_)->value_or(Distribution());
  }

  const TempDir site_;
  const Job job_{.environment = {{"CAPSD_CACHE", "off"}}};
};

TEST_F(Installed, HeadersOfAnyLengthAreReadAndTheDescriptionIsNot) {
  for (const std::string_view line_end : {"\n", "\r\n"}) {
    for (const size_t padding : {0, 4040, 4041, 4042, 4043, 4044, 4045, 4046, 4047, 4060, 9000}) {
      const std::vector<std::string> lines = {"Name: a",
                                              "License: " + std::string(padding, 'x'),
                                              "Version: 1.25",
                                              "Requires-Dist: bcd",
                                              "",
                                              "Requires-Dist: prose"};
      site_.Write("a-1.25.dist-info/METADATA", Join(lines, line_end));
      const Distribution found = Find("a");
      EXPECT_EQ(found.version, "1.25") << padding;
      EXPECT_EQ(found.requirements, std::vector<std::string>{"bcd"}) << padding;
    }
  }
}

TEST_F(Installed, TheLastFoundServesOnlyItsOwnNameAndJob) {
  Write("my_package-1.0.dist-info", "Version: 1.0\n");
  EXPECT_EQ(LastFoundDistribution(job_, "my-package"), nullptr);
  Find("my-package");
  ASSERT_NE(LastFoundDistribution(job_, "My.Package"), nullptr);
  EXPECT_EQ(LastFoundDistribution(job_, "my-package")->distribution.version, "1.0");
  EXPECT_EQ(LastFoundDistribution(job_, "other"), nullptr);
  EXPECT_EQ(LastFoundDistribution(Job(job_), "my-package"), nullptr);
}

TEST_F(Installed, TheLastFoundEndsWithAnEditOrAnUninstall) {
  Write("a-1.0.dist-info", "Version: 1.0\n");
  Find("a");
  Write("a-1.0.dist-info", "Version: 1.1\n");
  EXPECT_EQ(LastFoundDistribution(job_, "a"), nullptr);
  EXPECT_EQ(Find("a").version, "1.1");
  EXPECT_NE(LastFoundDistribution(job_, "a"), nullptr);
  site_.Remove("a-1.0.dist-info");
  EXPECT_EQ(LastFoundDistribution(job_, "a"), nullptr);
}

}  // namespace
}  // namespace capsd
