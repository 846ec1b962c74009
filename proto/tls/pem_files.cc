#include "proto/tls/pem_files.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>

#include "common/base/text.h"
#include "common/os/file.h"

namespace capsd {
namespace {

constexpr size_t kMaxPemBytes = 4 << 20;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// Without this, OpenSSL would ask for a pass phrase on the terminal.
int NoPassPhrase(char*, int, int, void*) { return -1; }

// Reads the file at `path` into `text`, and gives its first object of the kind that `read` takes.
template <typename T>
Result<Owned<T>> Load(const std::string& path, std::string_view what, std::string& text,
                      T* (*read)(BIO*, T**, pem_password_cb*, void*), void (*release)(T*)) {
  auto bytes = ReadInput(path, kMaxPemBytes);
  if (!bytes) return Error{Cat("cannot read the TLS ", what, ": ", bytes.error().message)};
  text = *std::move(bytes);
  const Owned<BIO> input(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_vfree);
  Owned<T> object(read(input.get(), nullptr, NoPassPhrase, nullptr), release);
  ERR_clear_error();
  if (!object) return Error{Cat(Printable(path), " holds no ", what, " in unencrypted PEM form")};
  return object;
}

}  // namespace

Result<PemFiles> LoadPemFiles(const std::string& authority_file,
                              const std::string& certificate_file, const std::string& key_file) {
  PemFiles files;
  const auto authority =
      Load(authority_file, "CA certificate", files.authority, PEM_read_bio_X509, X509_free);
  if (!authority) return authority.error();
  const auto certificate =
      Load(certificate_file, "certificate", files.certificate, PEM_read_bio_X509, X509_free);
  if (!certificate) return certificate.error();
  const auto key = Load(key_file, "private key", files.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (!key) return key.error();

  const std::string name = Cat("the certificate ", Printable(certificate_file));
  if (X509_check_private_key(certificate->get(), key->get()) != 1) {
    ERR_clear_error();
    return Error{Cat(Printable(key_file), " is not the key of ", name)};
  }
  if (X509_cmp_current_time(X509_get0_notAfter(certificate->get())) < 0) {
    files.date_problem = Cat(name, " has expired; renew it");
  } else if (X509_cmp_current_time(X509_get0_notBefore(certificate->get())) > 0) {
    files.date_problem = Cat(name, " is not valid yet; check the clock");
  }
  return files;
}

}  // namespace capsd
