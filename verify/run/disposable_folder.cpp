#include "verify/run/disposable_folder.h"

#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

namespace dwarfcov::verify {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t max_copied_bytes = uint64_t{1} << 30;
constexpr size_t max_copied_files = 100'000;

/// An overlay would hide them.
bool has_mounts_below(const std::string &directory) {
  std::unique_ptr<FILE, int (*)(FILE *)> table(setmntent("/proc/self/mounts", "r"), endmntent);
  while (const mntent *mount = table ? getmntent(table.get()) : nullptr)
    if (mount->mnt_dir != directory && is_within(mount->mnt_dir, directory))
      return true;
  return false;
}

bool enter_mount_namespace() {
  std::string user = std::to_string(geteuid()), group = std::to_string(getegid());
  auto set = [](const std::string &name, const std::string &text) {
    return !llvm::errorToBool(write_file("/proc/self/" + name, text));
  };
  return (unshare(CLONE_NEWNS) == 0 ||
          (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && set("setgroups", "deny") &&
           set("uid_map", user + " " + user + " 1") &&
           set("gid_map", group + " " + group + " 1"))) &&
         mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

} // namespace

DisposableFolder::Method DisposableFolder::prepare() {
  if (has_mounts_below(fs::current_path()))
    return Method::copy;
  // A child tries it first, since there is no way out of a namespace that turns out useless.
  pid_t child = fork();
  if (child == 0) {
    bool works = enter_mount_namespace() && !llvm::errorToBool(create(Method::overlay).takeError());
    _exit(works ? 0 : 1);
  }
  int status = 1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0 && enter_mount_namespace()
             ? Method::overlay
             : Method::copy;
}

llvm::Expected<std::unique_ptr<DisposableFolder>> DisposableFolder::create(Method method) {
  llvm::Expected<ScratchDirectory> scratch = ScratchDirectory::create();
  if (!scratch)
    return scratch.takeError();
  std::unique_ptr<DisposableFolder> folder(new DisposableFolder(std::move(*scratch)));
  try {
    if (llvm::Error error =
            method == Method::overlay ? folder->mount_overlay() : folder->make_copy())
      return error;
  } catch (const fs::filesystem_error &error) {
    return llvm::createStringError(llvm::Twine("cannot keep the program from writing here: ") +
                                   error.what());
  }
  return folder;
}

DisposableFolder::~DisposableFolder() {
  if (is_mounted)
    umount2(directory.c_str(), MNT_DETACH);
}

llvm::Error DisposableFolder::mount_overlay() {
  fs::create_directory(scratch.path() + "/upper", original);
  fs::create_directory(scratch.path() + "/work");
  // Through a descriptor, since a comma in a path would end the option.
  int layers = open(scratch.path().c_str(), O_PATH | O_CLOEXEC);
  std::string at = "/proc/self/fd/" + std::to_string(layers);
  std::string options = "lowerdir=.,upperdir=" + at + "/upper,workdir=" + at + "/work,";
  // Only the real root may have the first, with which directories can be renamed.
  for (const char *last : {"redirect_dir=on", "userxattr"})
    is_mounted = is_mounted ||
                 mount("overlay", directory.c_str(), "overlay", 0, (options + last).c_str()) == 0;
  std::error_code cause = llvm::errnoAsErrorCode();
  close(layers);
  return is_mounted ? llvm::Error::success()
                    : llvm::createStringError("cannot lay an overlay on " + directory + ": " +
                                              cause.message());
}

llvm::Error DisposableFolder::make_copy() {
  directory = real_directory("/", scratch.path()) + "/folder";
  std::vector<fs::directory_entry> entries;
  uint64_t bytes = 0;
  for (fs::recursive_directory_iterator
           entry(original, fs::directory_options::skip_permission_denied),
       end;
       entry != end; ++entry) {
    entries.push_back(*entry);
    bytes += fs::is_regular_file(entry->symlink_status()) ? entry->file_size() : 0;
    if (bytes > max_copied_bytes || entries.size() > max_copied_files)
      return llvm::createStringError(
          "here the program has to run in a copy of " + original +
          ", which has more than 1 GiB or 100,000 files; run verify in a smaller folder");
  }
  fs::create_directory(directory);
  for (const fs::directory_entry &entry : entries) {
    fs::path copy = directory / entry.path().lexically_relative(original);
    if (entry.is_symlink())
      fs::create_symlink(
          redirect(real_directory(entry.path().parent_path(), fs::read_symlink(entry))), copy);
    else if (entry.is_directory())
      fs::create_directory(copy);
    else if (entry.is_regular_file() && access(entry.path().c_str(), R_OK) == 0)
      fs::copy_file(entry, copy);
  }
  return llvm::Error::success();
}

std::string DisposableFolder::redirect(std::string argument) const {
  if (size_t at = argument.find(original);
      at != std::string::npos && is_within(argument.substr(at), original))
    argument.replace(at, original.size(), directory);
  return argument;
}

} // namespace dwarfcov::verify
