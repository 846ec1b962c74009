#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>

#include "common/os/child.h"
#include "common/os/file.h"
#include "common/os/root.h"
#include "tests/support/temp_dir.h"
#include "tests/support/text_checks.h"

namespace capsd {
namespace {

using namespace std::chrono_literals;

TEST(File, APipeOrAnOversizedFileIsRefusedWithoutWaiting) {
  const TempDir directory;
  ASSERT_EQ(::mkfifo(directory.Path("pipe").c_str(), 0600), 0);
  EXPECT_TRUE(FailsWith(ReadFile(directory.Path("pipe"), 100), "pipe"));
  EXPECT_TRUE(FailsWith(ReadFile(directory.Write("long", "12345"), 4), "limit"));
  EXPECT_EQ(*ReadFile(directory.Path("long"), 5), "12345");
  EXPECT_EQ(ReadFile(directory.Path("missing"), 5).error().system_error, ENOENT);
}

TEST(File, ReplacingLeavesOneFileThatAllCanReadWhateverTheUmask) {
  const TempDir directory;
  const mode_t before = ::umask(077);
  ASSERT_TRUE(ReplaceFile(directory.Write("f", "old"), "new"));
  ::umask(before);
  struct stat info = {};
  EXPECT_EQ(*ReadFile(directory.Path("f"), 100, &info), "new");
  EXPECT_EQ(info.st_mode & 0777, 0644U);
  EXPECT_EQ(*ListDirectory(directory.path()), std::vector<std::string>{"f"});
}

TEST(File, DropInsAreSortedAndLeaveOutEditorsFiles) {
  const TempDir directory;
  for (const char* name : {"b.GATES", "a.gates", ".#a.gates", "a.gates~"})
    directory.Write(name, "");
  EXPECT_EQ(*ListDropIns(directory.path(), ".gates"),
            (std::vector{directory.Path("a.gates"), directory.Path("b.GATES")}));
  EXPECT_TRUE(ListDropIns(directory.Path("missing"), ".gates")->empty());
}

TEST(Root, LinksStayInside) {
  const TempDir directory;
  directory.Write("etc/passwd", "inside\n");
  directory.Link("absolute", "/etc/passwd");
  directory.Link("climbing", "../../../../../../etc/passwd");
  directory.Link("loop", "loop");
  const Root root(directory.path());
  EXPECT_EQ(root.ReadValue("/absolute"), "inside");
  EXPECT_EQ(root.ReadValue("/climbing"), "inside");
  EXPECT_EQ(root.Read("/loop").error().system_error, ELOOP);
}

TEST(Root, OnlyAShortFileHasAValue) {
  const TempDir directory;
  directory.Write("longest", std::string(4096, 'x'));
  directory.Write("longer", std::string(4097, 'x'));
  directory.Write("blank", " \n");
  directory.MakeDirectory("directory");
  ASSERT_EQ(::mkfifo(directory.Path("pipe").c_str(), 0600), 0);
  const Root root(directory.path());
  EXPECT_EQ(root.ReadValue("/longest"), std::string(4096, 'x'));
  for (const char* path : {"/longer", "/blank", "/directory", "/pipe", "/missing"}) {
    EXPECT_EQ(root.ReadValue(path), std::nullopt) << path;
  }
}

Result<std::string> AskShell(const std::string& script, std::chrono::milliseconds timeout = 60s) {
  return AskChild({"/bin/sh", "-c", script}, {{"PATH", "/usr/bin:/bin"}}, timeout, 1000);
}

TEST(Child, ItsAnswerIsApartFromWhatItPrints) {
  EXPECT_EQ(*AskShell("echo noise; head -c 1000000 /dev/zero >&2; echo answer >&3"), "answer");
}

TEST(Child, AWholeAnswerIsKeptAndHalfOfOneIsNot) {
  EXPECT_EQ(*AskShell("echo answer >&3; kill -SEGV $$"), "answer");
  EXPECT_EQ(*AskShell("echo answer >&3; sleep 100"), "answer");
  EXPECT_TRUE(FailsWith(AskShell("printf ans >&3; echo oops >&2; exit 3"), "status 3"));
  EXPECT_TRUE(FailsWith(AskShell("echo oops >&2"), "oops"));
}

TEST(Child, TheDeadlineHoldsThoughAGrandchildKeepsThePipe) {
  EXPECT_EQ(AskShell("sleep 100 & sleep 100", 50ms).error().system_error, ETIMEDOUT);
  EXPECT_TRUE(FailsWith(AskShell("sleep 100 & exit 1"), "status 1"));
}

TEST(Child, InheritsNoneOfTheHostsDescriptors) {
  const UniqueFd leaky(::fcntl(STDERR_FILENO, F_DUPFD, 100));
  ASSERT_TRUE(leaky);
  const std::string script =
      "test -e /proc/self/fd/" + std::to_string(leaky.get()) + "; echo $? >&3";
  EXPECT_EQ(*AskShell(script), "1");
}

TEST(Child, WorksWhereSigchldIsIgnored) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(*AskShell("echo answer >&3"), "answer");
  EXPECT_NE(AskShell("exit 1").error().system_error, ETIMEDOUT);
  std::signal(SIGCHLD, before);
}

}  // namespace
}  // namespace capsd
