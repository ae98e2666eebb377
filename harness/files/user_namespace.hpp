#pragma once

namespace brownout {

/// The user namespace in which all runs mount their files, or -1 if brownout may mount without one. Throws
/// std::system_error if the kernel forbids both. Ask before any path of a descriptor is handed out.
int user_namespace_for_mounts();

}  // namespace brownout
