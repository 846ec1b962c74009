// Writes a described machine's files into a directory, for `--root`.
#include <cstdio>

#include "tests/fake_drivers/support/machine.h"
#include "tests/fake_drivers/support/tree.h"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: write-machine-tree DESCRIPTION DIRECTORY\n", stderr);
    return 2;
  }
  capsd::fake::TreeOf(capsd::fake::LoadMachine(argv[1])).WriteTo(argv[2]);
  return 0;
}
