#include <elf.h>
#include <gtest/gtest.h>

#include "client/doctor/doctor.h"
#include "client/environment/facts/providers.h"
#include "client/environment/files/memory_tree.h"
#include "client/environment/files/recording_tree.h"
#include "client/environment/software/python_path.h"
#include "common/base/text.h"
#include "common/catalog/assumed_machine.h"
#include "common/requirement/fact_kinds.h"

namespace capsd {
namespace {

template <typename T>
void Append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// A fatbin with one cubin.
std::string Fatbin(uint32_t chip) {
  std::string entry(72, '\0');
  entry[0] = 2;  // A cubin.
  entry[4] = 64;
  entry[8] = 8;
  entry[28] = static_cast<char>(chip);
  std::string bytes = "\x50\xed\x55\xba\x01";
  bytes.append({'\0', 16, '\0'});
  Append(bytes, uint64_t{entry.size()});
  return bytes + entry;
}

// A shared library that has only a name, and the names of those that it needs.
std::string SharedLibrary(std::string_view soname, const std::vector<std::string>& needed = {}) {
  std::string names = Cat('\0', soname, '\0');
  std::vector<Elf64_Dyn> tags = {{DT_SONAME, {1}}};
  for (const std::string& name : needed) {
    tags.push_back({DT_NEEDED, {names.size()}});
    names += name + '\0';
  }
  constexpr uint64_t kTags = sizeof(Elf64_Ehdr) + 2 * sizeof(Elf64_Phdr);
  const uint64_t table = kTags + (tags.size() + 3) * sizeof(Elf64_Dyn);
  tags.insert(tags.end(), {{DT_STRTAB, {table}}, {DT_STRSZ, {names.size()}}, {DT_NULL, {0}}});
  std::string bytes;
  Append(bytes, Elf64_Ehdr{{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                           ET_DYN,
                           kHostCpu.elf_machine,
                           EV_CURRENT,
                           0,
                           sizeof(Elf64_Ehdr),
                           0,
                           0,
                           sizeof(Elf64_Ehdr),
                           sizeof(Elf64_Phdr),
                           2});
  Append(bytes, Elf64_Phdr{PT_LOAD, PF_R, 0, 0, 0, table + names.size(), table + names.size()});
  Append(bytes, Elf64_Phdr{PT_DYNAMIC, PF_R, kTags, kTags, kTags, table - kTags, table - kTags});
  for (const Elf64_Dyn& tag : tags) Append(bytes, tag);
  return bytes + names;
}

class Software : public testing::Test {
 protected:
  static constexpr std::string_view kSite = "/opt/env/lib/python3.12/site-packages/";

  Software() {
    tree_->AddFile("/usr/bin/python3.12", "", 0755);
    tree_->AddFile("/usr/lib/python3.12/os.py", "");
    tree_->AddLink("/opt/env/bin/python3", "/usr/bin/python3.12");
    tree_->AddFile("/opt/env/pyvenv.cfg",
                   "home = /usr/bin\r\nInclude-System-Site-Packages = False\r\n");
  }

  void Install(std::string_view name, std::string_view version,
               const std::map<std::string, std::string>& files) {
    std::string record;
    for (const auto& [file, bytes] : files) {
      tree_->AddFile(Cat(kSite, file), bytes);
      record += Cat(file, ",,", bytes.size(), '\n');
    }
    tree_->AddFile(Cat(kSite, name, "-1.dist-info/METADATA"), Cat("Version: ", version));
    tree_->AddFile(Cat(kSite, name, "-1.dist-info/RECORD"), record);
  }

  void AddToCatalog(std::string_view text) { ASSERT_TRUE(catalog_->Add(text, "site.catalog")); }

  // "yes 2.6.0", or the verdict and the detail.
  std::string Fact(const FactKind& kind, std::vector<std::string> keys) const {
    JobFact fact = {{kind, std::move(keys)}};
    EXPECT_TRUE(LookUp(software_, fact));
    return Cat(Name(fact.present), ' ',
               Trim(fact.present == Truth::kYes ? fact.payload : fact.detail));
  }

  // Each finding's id, subject and remedy.
  std::string Findings(std::string_view machine) const {
    const auto node = std::make_shared<const Snapshot>(*AssumeMachine(machine, Catalog::BuiltIn()));
    const View view = JobView(node, {.same_runtime = true});
    const Result<InstalledPackages> installed = InstalledPackages::Read(software_);
    std::string text;
    for (const doctor::Finding& finding : doctor::Examine(software_, *installed, view).findings) {
      text += Cat(finding.id, ' ', finding.subject, ": ", finding.remedy, '\n');
    }
    return text;
  }

  const std::shared_ptr<MemoryTree> tree_ = std::make_shared<MemoryTree>("an image");
  const std::shared_ptr<PackageCatalog> catalog_ =
      std::make_shared<PackageCatalog>(PackageCatalog::BuiltIn());
  const SoftwareEnvironment software_ = {
      .variables = {{"PATH", "/opt/env/bin:/usr/bin"},
                    {"PYTHONPATH", "/src"},
                    {"LD_LIBRARY_PATH", "/lib"}},
      .python = Python{"python3"},
      .cache = {},
      .load_catalog = [this] { return std::shared_ptr<const PackageCatalog>(catalog_); },
      .tree = tree_};
};

TEST_F(Software, PythonsPathComesFromItsFiles) {
  tree_->AddDirectory("/src/checkout");
  tree_->AddDirectory("/usr/lib/python3.12/site-packages");
  tree_->AddFile(Cat(kSite, "a.pth"),
                 "# note\r\nimport x\r\n/absent\r\n../../../../../src/checkout\r\n");
  EXPECT_EQ(Join(FindPythonPath(software_)->entries, " "),
            "/src /usr/lib/python312.zip /usr/lib/python3.12 /usr/lib/python3.12/lib-dynload "
            "/opt/env/lib/python3.12/site-packages /src/checkout");
}

TEST_F(Software, APluginIsFoundWithoutReadingOtherPackages) {
  Install("jax", "0.8.0", {});
  Install("jax_cuda13_plugin", "0.8.0", {});
  Install("scipy", "1.16.0", {});
  Dependencies read;
  SoftwareEnvironment recorded = software_;
  recorded.tree = std::make_shared<RecordingTree>(*tree_, read);
  JobFact fact = {{kBuildFact, {"jax"}}};
  ASSERT_TRUE(LookUp(recorded, fact));
  EXPECT_EQ(fact.payload, "cuda 13");
  EXPECT_NE(read.Encode(*tree_).find("jax_cuda13_plugin"), std::string::npos);
  EXPECT_EQ(read.Encode(*tree_).find("scipy"), std::string::npos);
}

TEST_F(Software, PackagesAreReadAndNothingIsRun) {
  Install("torch", "2.6.0", {{"torch/version.py", "cuda = '12.4'"}});
  Install("ext", "1", {{"ext.so", SharedLibrary("ext.so", {"libamdhip64.so.6"})}});
  EXPECT_EQ(Fact(kPackageFact, {"Torch"}), "yes 2.6.0");
  EXPECT_EQ(Fact(kPackageFact, {"pip"}), "no not installed");
  EXPECT_EQ(Fact(kBuildFact, {"torch"}), "yes cuda 12.4");
  EXPECT_EQ(Fact(kBuildFact, {"ext"}), "yes rocm 6");
  EXPECT_EQ(Fact(kSymbolFact, {"torch"}),
            "unknown only a running Python can tell, and nothing in an image is run");
}

TEST_F(Software, OfAlternativesTheOneForTorchsBuildCounts) {
  Install("kernels", "1", {{"k/k_cuda118.fatbin", Fatbin(80)}, {"k/k_cuda128.fatbin", Fatbin(90)}});
  Install("torch", "2.7.0+cu128", {});
  EXPECT_EQ(Fact(kCodeFact, {"kernels"}).find("sm_80"), std::string::npos);
  EXPECT_NE(Fact(kCodeFact, {"kernels"}).find("sm_90"), std::string::npos);
  EXPECT_NE(Fact(kCodeFact, {"kernels", "*118*"}).find("sm_80"), std::string::npos);
}

TEST_F(Software, ANewFrameworkIsOneCatalogEntry) {
  Install("newnet_gpu", "3.0",
          {{"newnet/build.py", "toolkit = '13.0'"},
           {"newnet/k.fatbin", Fatbin(80)},
           {"newnet/core.so", SharedLibrary("core.so")}});
  tree_->AddFile("/lib/libnccl.so.2.27.3", SharedLibrary("libnccl.so.2"));
  tree_->AddLink("/lib/libnccl.so.2", "libnccl.so.2.27.3");
  EXPECT_EQ(Findings("h100,cuda_driver=12.8"), "");
  AddToCatalog(R"([package NewNet]
      role = framework
      distributions = newnet_gpu
      build_file = newnet/build.py
      build_names = toolkit:cuda
      predicted = newnet-gpu
      marker = newnet/build.py
      opens = newnet/core*.so
      then_opens = libnccl.so.2 libcudnn.so.9)");
  EXPECT_EQ(Fact(kBuildFact, {"newnet-gpu"}), "yes cuda 13.0");
  EXPECT_EQ(Fact(kLibraryFact, {"nccl", "newnet"}), "yes 2.27.3");
  EXPECT_TRUE(Fact(kLibraryFact, {"cudnn", "newnet"}).starts_with("no "));
  const std::string findings = Findings("h100,cuda_driver=12.8");
  for (const char* id : {"driver-too-old", "library-missing", "no-code"}) {
    EXPECT_NE(findings.find(Cat(id, " newnet-gpu")), std::string::npos) << findings;
  }
}

TEST_F(Software, ANewBuildOfTorchAndANewCudaAreOneEntryEach) {
  Install("torch", "2.6.0", {{"torch/version.py", "cuda = None\nhip = None"}});
  EXPECT_NE(Findings("h100,cuda_driver=14.0").find("--torch-backend cu132"), std::string::npos);
  EXPECT_FALSE(catalog_->cuda().FirstForPtx({10, 0}));
  AddToCatalog(
      "[torch_build cu140]\ncuda = 14.0\nx86_64 = sm_90\naarch64 = sm_90\n[cuda 14.0]\nptx = "
      "10.0\ndriver = 700");
  EXPECT_NE(Findings("h100,cuda_driver=14.0").find("--torch-backend cu140"), std::string::npos);
  EXPECT_EQ(catalog_->cuda().FirstForPtx({10, 0}), (MajorMinor{14, 0}));
  EXPECT_EQ(catalog_->cuda().DriverFor({14, 0}), "700");
}

}  // namespace
}  // namespace capsd
