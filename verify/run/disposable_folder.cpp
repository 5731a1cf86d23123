// Mounts the overlays and makes the copies that a FolderPlan asks for.
#include "verify/run/disposable_folder.h"

#include "llvm/ADT/ScopeExit.h"

#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

namespace dwarfcov::verify {
namespace {

namespace fs = std::filesystem;

/// An overlay on a folder would hide the file systems that are mounted below it.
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

DisposableFolder::Method DisposableFolder::choose_method() {
  if (has_mounts_below(fs::current_path()))
    return Method::copy;
  // A child tries it first, since there is no way out of a namespace that turns out useless.
  pid_t child = fork();
  if (child == 0) {
    bool works = enter_mount_namespace() && can_overlay(fs::current_path());
    _exit(works ? 0 : 1);
  }
  int status = 1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0 && enter_mount_namespace()
             ? Method::overlay
             : Method::copy;
}

bool DisposableFolder::can_overlay(const std::string &folder) {
  if (!llvm::sys::fs::is_directory(folder) || has_mounts_below(folder))
    return false;
  return !llvm::errorToBool(create(Method::overlay, {.roots = {{folder, {}}}}).takeError());
}

llvm::Expected<FolderPlan> DisposableFolder::make_plan(Method method) {
  return plan_folder(
      [&](const std::string &path) { return method == Method::overlay && can_overlay(path); });
}

llvm::Expected<std::unique_ptr<DisposableFolder>> DisposableFolder::create(Method method,
                                                                           const FolderPlan &plan) {
  llvm::Expected<ScratchDirectory> scratch = ScratchDirectory::create();
  if (!scratch)
    return scratch.takeError();
  std::unique_ptr<DisposableFolder> folder(new DisposableFolder(std::move(*scratch)));
  try {
    for (const auto &[root, entries] : plan.roots) {
      if (!entries.empty())
        folder->make_copy(entries, method);
      else if (llvm::Error error = folder->mount_overlay(root))
        return error;
    }
    // By now every link lies in a copy or under an overlay, so this changes no real one.
    for (const auto &[link, target] : plan.links) {
      std::string new_link = folder->relocate(link), new_target = folder->relocate(target);
      if (new_link != link || new_target != target) {
        fs::remove(new_link);
        fs::create_symlink(new_target, new_link);
      }
    }
  } catch (const fs::filesystem_error &error) {
    return llvm::createStringError(llvm::Twine("cannot keep the program from writing here: ") +
                                   error.what());
  }
  return folder;
}

DisposableFolder::DisposableFolder(ScratchDirectory directory)
    : scratch(std::move(directory)),
      scratch_descriptor(open(scratch.path().c_str(), O_PATH | O_CLOEXEC)) {}

DisposableFolder::~DisposableFolder() {
  for (const std::string &path : mount_points)
    umount2(path.c_str(), MNT_DETACH);
  close(scratch_descriptor);
}

llvm::Error DisposableFolder::mount_overlay(const std::string &folder) {
  // The options name the layers through descriptors, since a comma in a path would end an option.
  auto path_of = [](int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); };
  std::string layers = path_of(scratch_descriptor) + "/" + std::to_string(mount_points.size());
  fs::create_directory(layers + "-upper", folder);
  fs::create_directory(layers + "-work");
  int lower = open(folder.c_str(), O_PATH | O_CLOEXEC);
  llvm::scope_exit close_lower([&] { close(lower); });
  std::string options =
      "lowerdir=" + path_of(lower) + ",upperdir=" + layers + "-upper,workdir=" + layers + "-work,";
  // redirect_dir lets the program rename directories, but only the real root may ask for it.
  for (const char *last : {"redirect_dir=on", "userxattr"})
    if (mount("overlay", folder.c_str(), "overlay", 0, (options + last).c_str()) == 0) {
      mount_points.push_back(folder);
      return llvm::Error::success();
    }
  std::error_code cause = llvm::errnoAsErrorCode();
  return llvm::createStringError("cannot lay an overlay on " + folder + ": " + cause.message());
}

void DisposableFolder::make_copy(const FolderPlan::Entries &entries, Method method) {
  using llvm::sys::fs::file_type;
  const std::string &root = entries.front().path();
  std::string copy =
      real_directory(scratch.path(), "copy-" + std::to_string(copies.size() + mount_points.size()));
  for (const llvm::sys::fs::directory_entry &entry : entries) {
    std::string destination = copy + entry.path().substr(root.size());
    if (entry.type() == file_type::symlink_file)
      fs::copy_symlink(entry.path(), destination);
    else if (entry.type() == file_type::directory_file)
      fs::create_directory(destination);
    else if (entry.type() == file_type::regular_file && access(entry.path().c_str(), R_OK) == 0)
      fs::copy_file(entry.path(), destination);
  }
  // The target of a dangling link does not exist, so nothing can be mounted over it.
  if (method == Method::overlay &&
      mount(copy.c_str(), root.c_str(), nullptr, MS_BIND, nullptr) == 0)
    mount_points.push_back(root);
  else
    copies[root] = copy;
}

std::string DisposableFolder::relocate(const std::string &path) const {
  for (const auto &[root, copy] : copies)
    if (is_within(path, root))
      return copy + path.substr(root.size());
  return path;
}

std::string DisposableFolder::redirect(std::string argument) const {
  if (size_t at = argument.find(original);
      at != std::string::npos && is_within(argument.substr(at), original))
    argument.replace(at, original.size(), path());
  return argument;
}

} // namespace dwarfcov::verify
