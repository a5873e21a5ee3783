#include "graft/io/file.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "graft/io/npy.hpp"

namespace {

using namespace graft;
using namespace std::string_literals;
using doctest::Contains;
namespace fs = std::filesystem;

class Folder {
 public:
  Folder() { REQUIRE(::mkdtemp(path_.data()) != nullptr); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  [[nodiscard]] std::ptrdiff_t entries() const { return std::distance(fs::directory_iterator(path_), {}); }

 private:
  std::string path_ = fs::temp_directory_path() / "graft-XXXXXX";
};

void save(const std::string& path, const std::string& text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

std::string load(const std::string& path) { return std::string(MappedFile(path).text()); }

TEST_CASE("pieces of any size are written in order") {
  const Folder folder;
  const std::string large(200000, 'x');
  OutputFile file(folder / "f");
  file.reserve(2 * large.size());  // Even too much adds nothing to the contents.
  for (const std::string& piece : {"a"s, large, "b"s}) {
    file.write(piece);
  }
  file.commit();
  CHECK(load(folder / "f") == "a" + large + "b");
  save(folder / "f", "");
  CHECK(MappedFile(folder / "f").bytes().empty());
}

TEST_CASE("a file is replaced only on commit, and keeps its permissions") {
  const Folder folder;
  save(folder / "f", "old");
  fs::permissions(folder / "f", fs::perms::owner_all);
  OutputFile(folder / "f").write(std::string(200000, 'x'));
  CHECK(load(folder / "f") == "old");
  CHECK(folder.entries() == 1);
  save(folder / "f", "new");
  CHECK(load(folder / "f") == "new");
  CHECK(fs::status(folder / "f").permissions() == fs::perms::owner_all);
}

TEST_CASE("a symbolic link stays, even if its target is new") {
  const Folder folder;
  fs::create_symlink("target", folder / "link");
  save(folder / "link", "text");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(load(folder / "target") == "text");
  fs::create_symlink("loop", folder / "loop");
  CHECK_THROWS_WITH(save(folder / "loop", ""), Contains("symbolic links"));
}

TEST_CASE("pipes and open descriptors are used in place") {
  const Folder folder;
  REQUIRE(::mkfifo((folder / "pipe").c_str(), 0600) == 0);
  const detail::Descriptor reader(::open((folder / "pipe").c_str(), O_RDONLY | O_NONBLOCK));
  save(folder / "pipe", "x");
  char received = 0;
  CHECK(::read(reader.get(), &received, 1) == 1);
  CHECK(fs::is_fifo(folder / "pipe"));

  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  const detail::Descriptor source(ends[0]);
  save(str("/dev/fd/", ends[1]), "piped");
  ::close(ends[1]);
  CHECK(load(str("/dev/fd/", source.get())) == "piped");

  save(folder / "log", "first ");
  const detail::Descriptor log(::open((folder / "log").c_str(), O_WRONLY | O_APPEND));
  save(str("/dev/fd/", log.get()), "second");
  CHECK(load(folder / "log") == "first second");
}

TEST_CASE("a failure names the file and the reason") {
  const Folder folder;
  CHECK_THROWS_WITH(load(folder / "gone"), Contains("gone: cannot read the file: No such file"));
  CHECK_THROWS_WITH(load(folder / "."), Contains("Is a directory"));
  CHECK_THROWS_WITH(save(folder / "gone/f", ""), Contains("gone/f: cannot write the file: No such file"));
  CHECK_THROWS_WITH(save(folder / ".", ""), Contains("Is a directory"));
}

Tensor npy(const std::string& descr, const std::string& order, const std::string& shape,
           const std::string& data, char version = 1) {
  const std::string header =
      str("{'descr': '", descr, "', 'fortran_order': ", order, ", 'shape': ", shape, "}\n");
  const std::string length = static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, '\0');
  return parse_npy(str("\x93NUMPY", version, '\0', length, header, data), "a.npy");
}

TEST_CASE("every version, byte order and layout of .npy is read") {
  for (const char version : {'\1', '\2', '\3'}) {
    CHECK(npy("<i2", "False", "()", "\1\2", version) == Tensor::of<std::int16_t>({}, {0x0201}));
  }
  CHECK(npy(">f4", "False", "(1L,)", "\x3F\xC0\0\0"s) == Tensor::of<float>({1}, {1.5F}));
  CHECK(npy("|u1", "True", "(2, 1, 3)", "\1\4\2\5\3\6") ==
        Tensor::of<std::uint8_t>({2, 1, 3}, {1, 2, 3, 4, 5, 6}));
  CHECK(npy(">f8", "True", "(0, 3)", "").type() == Type(DType::f64, {0, 3}));
}

TEST_CASE("complex numbers are read from a .npy file, and written as pairs of floats") {
  const Tensor numbers = npy(">c8", "False", "(1,)", "\x3F\xC0\0\0\xC0\0\0\0"s);
  CHECK(to_string(numbers) == "tensor<1xcomplex<f32>> [(1.5, -2)]");
  const Folder folder;
  write_npy(folder / "a", numbers);
  CHECK(read_npy(folder / "a") == Tensor::of<float>({1, 2}, {1.5F, -2}));
}

TEST_CASE("a bad .npy file is refused") {
  CHECK_THROWS_WITH(parse_npy("text", "a.npy"), "a.npy: this is not a .npy file");
  CHECK_THROWS_WITH(parse_npy("\x93NUMPY\1\0\x40\0{"s, "a.npy"), Contains("ends inside its header"));
  CHECK_THROWS_WITH(npy("<f4", "False", "(2,)", "1234"), "a.npy: tensor<2xf32> needs 8 bytes, but has 4");
  CHECK_THROWS_WITH(npy("|O", "False", "()", ""), Contains("'|O' is not supported"));
  CHECK_THROWS_WITH(npy("<f4", "False", "(-1,)", ""), Contains("expected a size"));
  CHECK_THROWS_WITH(npy("<f4", "False", "(99999999999, 99999999999)", ""), Contains("past the limit"));
  CHECK_THROWS_WITH(npy("<f4", "False", "()", "1234", 4), Contains("version 4"));
}

TEST_CASE("written .npy files are aligned, and read back") {
  const Folder folder;
  write_npy(folder / "a", Tensor::of<std::int16_t>({1}, {0x0201}));
  CHECK(load(folder / "a") ==
        "\x93NUMPY\1\0\x76\0{'descr': '<i2', 'fortran_order': False, 'shape': (1,), }"s +
            std::string(60, ' ') + "\n\1\2");
  for (const DType dtype : dtypes::all.members()) {
    for (const Shape& shape : {Shape{}, Shape{0}, Shape{2, 3}}) {
      const Tensor tensor = Tensor::splat(Type(dtype, shape), 1);
      write_npy(folder / "a", tensor);
      CHECK(read_npy(folder / "a") == tensor);
    }
  }
}

}  // namespace

TEST_CASE("a quoted name keeps its letters, and is cut only if that saves much") {
  CHECK(detail::quote("\u00E9\u65E5\U0001F600") == "'\u00E9\u65E5\U0001F600'");
  CHECK(detail::quote("\x1B\x7F\xC2\x85\xE2\x81\xA9\xC0\xAF\xE2\x82") ==
        R"('\x1B\x7F\xC2\x85\xE2\x81\xA9\xC0\xAF\xE2\x82')");
  for (const std::string& name :
       {"a;" + std::string(78, 'b'), std::string(180, 'a'), std::string(90, 'a') + ";b"}) {
    CHECK(detail::quote(name) == "'" + name + "'");
  }
  const std::string start(159, 'a');
  const std::string cut = detail::quote(start + "\u00E9" + std::string(1000, 'b'));
  CHECK(cut.starts_with("'" + start + "...#"));
  CHECK(cut.size() < 180);
}
