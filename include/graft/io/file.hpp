// Reads files without copying them, and writes them so that a failure leaves the earlier file whole.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "graft/ir/error.hpp"
#include "graft/ir/limits.hpp"

namespace graft {
namespace detail {

/// Throws what `errno` says.
[[noreturn]] inline void fail_on_file(std::string_view action, const std::string& path) {
  const std::string reason = std::generic_category().message(errno);
  throw Error(Error::Kind::invalid, str("cannot ", action, " the file: ", reason), path);
}

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  /// Takes another descriptor. False if closing the earlier one failed.
  bool reset(int number = -1) {
    const int earlier = std::exchange(number_, number);
    return earlier < 0 || ::close(earlier) == 0;
  }

 private:
  int number_;
};

struct Unmap {
  std::size_t size;
  void operator()(char* start) const { ::munmap(start, size); }
};

/// The folder of `path` with its final slash, or nothing for a bare name.
inline std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

/// The descriptor that a path such as /dev/stdout stands for, or -1.
inline int descriptor_named(std::string_view path) {
  if (path == "/dev/stdout" || path == "/dev/stderr") {
    return path == "/dev/stdout" ? STDOUT_FILENO : STDERR_FILENO;
  }
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    int number = -1;
    const char* end = path.data() + path.size();
    if (path.starts_with(folder) && std::from_chars(path.data() + folder.size(), end, number).ptr == end) {
      return number;
    }
  }
  return -1;
}

/// Where a chain of symbolic links ends, whether or not a file is there yet.
inline std::string follow_links(const std::string& path) {
  constexpr int most_links = 40;
  std::string current = path;
  std::array<char, PATH_MAX> buffer{};
  for (int i = 0; i < most_links; ++i) {
    const ssize_t length = ::readlink(current.c_str(), buffer.data(), buffer.size());
    if (length <= 0 || descriptor_named(current) >= 0) {
      return current;
    }
    current = buffer[0] == '/' ? "" : folder_of(current);
    current.append(buffer.data(), static_cast<std::size_t>(length));
  }
  errno = ELOOP;
  fail_on_file("write", path);
}

}  // namespace detail

/// Gives the contents of the file at a path, or throws. They must stay valid until the model is parsed.
using FileSource = std::function<std::string_view(const std::string& path)>;

/// A file's contents: mapped if it is a regular file, and read to its end if it is a pipe.
class MappedFile {
 public:
  /// Throws if the file cannot be read.
  explicit MappedFile(const std::string& path) {
    const detail::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0) {
      detail::fail_on_file("read", path);
    }
    if (!S_ISREG(status.st_mode) || !map(file.get(), static_cast<std::size_t>(status.st_size))) {
      read_all(file.get(), path);
    }
  }

  /// Valid while this object lives.
  [[nodiscard]] std::string_view text() const {
    return mapping_ ? std::string_view(mapping_.get(), mapping_.get_deleter().size) : copy_;
  }
  /// The same, as bytes.
  [[nodiscard]] std::span<const std::byte> bytes() const { return std::as_bytes(std::span(text())); }

 private:
  bool map(int file, std::size_t size) {
    void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (start != MAP_FAILED) {
      mapping_ = {static_cast<char*>(start), detail::Unmap{size}};
    }
    return mapping_ != nullptr;
  }

  void read_all(int file, const std::string& path) {
    std::string block(std::size_t{1} << 16, '\0');
    while (const ssize_t count = ::read(file, block.data(), block.size())) {
      if (count > 0) {
        copy_.append(block, 0, static_cast<std::size_t>(count));
      } else if (errno != EINTR) {
        detail::fail_on_file("read", path);
      }
      if (std::ssize(copy_) > limits::stream_bytes) {
        throw Error(Error::Kind::limit,
                    str("the stream is past the limit of ", limits::stream_bytes, " bytes"), path);
      }
    }
  }

  std::unique_ptr<char, detail::Unmap> mapping_;
  std::string copy_;
};

/// Writes to a temporary file, which takes the place of `path` on `commit` and is removed otherwise.
/// A symbolic link stays and its target is replaced. Devices, pipes and /dev/stdout are written in place.
class OutputFile {
 public:
  /// Throws if the file cannot be written.
  explicit OutputFile(std::string path) : path_(std::move(path)), target_(detail::follow_links(path_)) {
    struct stat status{};
    if (const int open_already = detail::descriptor_named(target_); open_already >= 0) {
      file_.reset(::fcntl(open_already, F_DUPFD_CLOEXEC, 0));
    } else if (::stat(target_.c_str(), &status) != 0) {
      open_temporary();
    } else if (!S_ISREG(status.st_mode)) {
      file_.reset(::open(target_.c_str(), O_WRONLY | O_CLOEXEC));
    } else if (::access(target_.c_str(), W_OK) == 0 && open_temporary()) {
      ::fchmod(file_.get(), status.st_mode & 0777U);
    }
    check(static_cast<bool>(file_));
  }

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// Removes what was not committed.
  ~OutputFile() {
    if (!temporary_.empty()) {
      ::unlink(temporary_.c_str());
    }
  }

  /// The file that is being filled, for a handler of signals to remove. Empty if there is none.
  [[nodiscard]] const std::string& temporary_path() const { return temporary_; }

  /// Says that at least `size` bytes will be written. A file system that finds room for them at once
  /// spends less on each page.
  void reserve([[maybe_unused]] std::size_t size) {
#ifdef FALLOC_FL_KEEP_SIZE
    if (!temporary_.empty() && size > gathered) {
      ::fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size));  // Only `write` may fail.
    }
#endif
  }

  /// Appends. Small pieces are gathered, and large ones go out without a copy.
  void write(std::string_view text) {
    if (pending_.size() + text.size() > gathered) {
      send(std::exchange(pending_, {}));
    }
    if (text.size() > gathered) {
      send(text);
    } else {
      pending_ += text;
    }
  }
  void write(std::span<const std::byte> bytes) {
    write(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  }

  /// Writes out what is left and frees the descriptor, for a file that is committed later.
  void close() {
    if (!is_closed_) {
      send(std::exchange(pending_, {}));
      errno = EBADF;
      check(file_ && file_.reset());
      is_closed_ = true;
    }
  }

  /// Finishes the file. Call it once, after the last `write`.
  void commit() {
    close();
    errno = EBADF;
    check(std::exchange(is_closed_, false) && pending_.empty());
    check(temporary_.empty() || std::rename(temporary_.c_str(), target_.c_str()) == 0);
    temporary_.clear();
  }

 private:
  static constexpr std::size_t gathered = std::size_t{1} << 16;

  /// Beside the target, because a rename cannot cross file systems. The files of one folder start at
  /// different numbers.
  bool open_temporary() {
    for (auto attempt = static_cast<unsigned>(std::hash<std::string>{}(target_));; ++attempt) {
      std::string name = str(detail::folder_of(target_), ".graft-", ::getpid(), '-', attempt, ".tmp");
      file_.reset(::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
      if (file_) {
        temporary_ = std::move(name);
        return true;
      }
      if (errno != EEXIST) {
        return false;
      }
    }
  }

  void send(std::string_view text) {
    while (!text.empty()) {
      const ssize_t count = ::write(file_.get(), text.data(), text.size());
      check(count >= 0 || errno == EINTR);
      text.remove_prefix(count < 0 ? 0 : static_cast<std::size_t>(count));
    }
  }

  /// Closes the file on failure, so that a part of it can never be committed.
  void check(bool succeeded) {
    if (!succeeded) {
      const int reason = errno;
      file_.reset();
      errno = reason;
      detail::fail_on_file("write", path_);
    }
  }

  std::string path_;
  std::string target_;
  std::string temporary_;
  std::string pending_;
  detail::Descriptor file_;
  bool is_closed_ = false;
};

}  // namespace graft
