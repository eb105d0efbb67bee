#include "import/keras/hdf5_file.h"

#include <hdf5.h>

#include <algorithm>
#include <cstring>

#include "support/diagnostics.h"
#include "support/isolate.h"
#include "support/limits.h"
#include "support/records.h"
#include "support/text.h"

namespace firn::keras {
namespace {

Diagnostic damaged_hdf5(std::string_view detail) {
  return error("bad-file", "the HDF5 data is damaged or cut off: {}", detail).help("copy or save the model again");
}

Diagnostic reaches_outside(const std::string& path) {
  return error("bad-file", "\"{}\" refers to data in another file, which firn does not follow", path)
      .help("save the model again with Keras, which writes one self-contained file");
}

/// What the child sends to its parent.
struct Hdf5Records : RecordWriter {
  enum Kind : int64_t { dataset, attribute };

  void put(int64_t number) { RecordWriter::put(number); }
  void put(std::string_view text) {
    if (std::ssize(bytes) + std::ssize(text) > limits::kFileBytes) {
      throw error("limit", "the HDF5 data unpacks to more than {} bytes", with_commas(limits::kFileBytes))
          .help("use a smaller model");
    }
    RecordWriter::put(text);
  }
};

/// Any HDF5 identifier.
class Hdf5Handle {
 public:
  Hdf5Handle(hid_t id, const std::string& path) : id_(id) {
    if (id < 0) throw damaged_hdf5(fmt::format("cannot open \"/{}\"", path));
  }
  ~Hdf5Handle() { H5Idec_ref(id_); }
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

void require_read(herr_t status, const std::string& path) {
  if (status < 0) throw damaged_hdf5(fmt::format("cannot read \"/{}\"", path));
}

Shape space_shape(hid_t space, const std::string& path) {
  hsize_t sizes[H5S_MAX_RANK] = {};
  const int rank = H5Sget_simple_extent_dims(space, sizes, nullptr);
  require_read(rank, path);
  return H5Sget_simple_extent_type(space) == H5S_NULL ? Shape{0} : Shape(sizes, sizes + rank);
}

void copy_dataset(hid_t dataset, const std::string& path, Hdf5Records& records) {
  const Hdf5Handle creation(H5Dget_create_plist(dataset), path);
  if (H5Pget_external_count(creation) != 0 || H5Pget_layout(creation) == H5D_VIRTUAL) throw reaches_outside(path);
  const H5T_class_t kind = H5Tget_class(Hdf5Handle(H5Dget_type(dataset), path));
  if (kind != H5T_FLOAT && kind != H5T_INTEGER) return;

  Tensor values(Type{DType::f32, space_shape(Hdf5Handle(H5Dget_space(dataset), path), path)});
  if (values.count() > 0) {
    // The library would fill in zeros.
    if (H5Dget_storage_size(dataset) == 0) throw damaged_hdf5(fmt::format("\"/{}\" has no data", path));
    require_read(H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.mutable_bytes().data()),
                 path);
  }
  records.put(Hdf5Records::dataset);
  records.put(path);
  records.put(values.rank());
  for (const int64_t size : values.shape()) records.put(size);
  records.put(values.bytes());
}

std::vector<std::string> attribute_texts(hid_t attribute, const std::string& path) {
  const Hdf5Handle type(H5Aget_type(attribute), path);
  if (H5Tget_class(type) != H5T_STRING) return {};
  const int64_t count = element_count(space_shape(Hdf5Handle(H5Aget_space(attribute), path), path));
  std::vector<std::string> texts;
  if (count == 0) return texts;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(count);  // freed when the child exits
    require_read(H5Aread(attribute, type, static_cast<void*>(pointers.data())), path);
    for (const char* text : pointers) texts.emplace_back(text != nullptr ? text : "");
    return texts;
  }
  const size_t width = H5Tget_size(type);
  std::string cells(element_count({count, static_cast<int64_t>(width)}), '\0');
  require_read(H5Aread(attribute, type, cells.data()), path);
  for (int64_t i = 0; i < count; ++i) texts.emplace_back(&cells[i * width], strnlen(&cells[i * width], width));
  return texts;
}

void copy_attributes(hid_t group, const std::string& path, Hdf5Records& records) {
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5A_info_t*, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return herr_t{0};
  };
  require_read(H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &names), path);
  for (const std::string& name : names) {
    const auto texts = attribute_texts(Hdf5Handle(H5Aopen(group, name.c_str(), H5P_DEFAULT), path), path);
    records.put(Hdf5Records::attribute);
    records.put(path + '@' + name);
    records.put(std::ssize(texts));
    for (const std::string& text : texts) records.put(text);
  }
}

std::string copy_hdf5_contents(std::string_view bytes) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);  // a file must not choose a plug-in to load
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS), "");
  require_read(H5Pset_fapl_core(access, 1 << 16, false), "");
  require_read(H5Pset_file_image(access, const_cast<char*>(bytes.data()), bytes.size()), "");
  // The library wants a name that no real file has.
  const Hdf5Handle file(H5Fopen("/dev/null/image", H5F_ACC_RDONLY, access), "");

  using Links = std::vector<std::pair<std::string, H5L_type_t>>;
  Links links;
  const auto collect = [](hid_t, const char* name, const H5L_info_t* link, void* list) {
    static_cast<Links*>(list)->emplace_back(name, link->type);
    return herr_t{0};
  };
  require_read(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, collect, &links), "");

  Hdf5Records records;
  copy_attributes(Hdf5Handle(H5Gopen2(file, "/", H5P_DEFAULT), ""), "", records);
  for (const auto& [path, type] : links) {
    if (type == H5L_TYPE_SOFT || path.starts_with("optimizer")) continue;
    if (type != H5L_TYPE_HARD) throw reaches_outside(path);
    const Hdf5Handle object(H5Oopen(file, path.c_str(), H5P_DEFAULT), path);
    if (H5Iget_type(object) == H5I_GROUP) copy_attributes(object, path, records);
    if (H5Iget_type(object) == H5I_DATASET) copy_dataset(object, path, records);
  }
  return std::move(records.bytes);
}

const IsolatedTask kCopyHdf5("hdf5", copy_hdf5_contents, /*cpu_seconds=*/5);

}  // namespace

bool is_hdf5(std::string_view bytes) { return bytes.starts_with("\x89HDF\r\n\x1a\n"); }

Hdf5File read_hdf5(std::string_view bytes) {
  const std::optional<std::string> answer = IsolatedWorker(kCopyHdf5).run(bytes);
  if (!answer) throw damaged_hdf5("the HDF5 library could not get through it");

  Hdf5File file;
  for (RecordReader records(*answer); !records.at_end();) {
    const int64_t kind = records.number();
    std::string path(records.text());
    std::ranges::replace(path, '\\', '/');  // as Keras wrote them on Windows
    const int64_t count = records.number();
    if (kind == Hdf5Records::dataset) {
      Shape shape;
      for (int64_t i = 0; i < count; ++i) shape.push_back(records.number());
      file.datasets[path] = Tensor::from_bytes({DType::f32, shape}, records.text());
    } else {
      std::vector<std::string>& texts = file.attributes[path];
      for (int64_t i = 0; i < count; ++i) texts.emplace_back(records.text());
    }
  }
  return file;
}

}  // namespace firn::keras
