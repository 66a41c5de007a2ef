// The limits that Linux's control groups, of version 1 or 2, put on this process.
#pragma once

#include <algorithm>
#include <fstream>
#include <string>

#include "runtime/array.hpp"

namespace specgcn {

struct CgroupLimits {
  Offset cores = INT32_MAX;
  Offset bytes = INT64_MAX;
};

// The positive number that a file starts with, or 0: "max", -1 and no file all mean no limit.
inline Offset number_in(const std::string& path) {
  Offset number = 0;
  std::ifstream(path) >> number;
  return std::max<Offset>(number, 0);
}

inline void tighten(CgroupLimits& limits, const std::string& folder) {
  Offset quota = 0, period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    quota = number_in(folder + "/cpu.cfs_quota_us");
    period = number_in(folder + "/cpu.cfs_period_us");
  }
  if (quota > 0 && period > 0) limits.cores = std::min(limits.cores, ceil_div(quota, period));
  for (const char* file : {"/memory.max", "/memory.limit_in_bytes"})
    if (const Offset bytes = number_in(folder + file)) limits.bytes = std::min(limits.bytes, bytes);
}

// A line is "number:controllers:path". Version 2 names no controllers. Version 1 lists them in any
// order, and has a folder, or a link to one, for each.
// `root` is the folder that holds proc/ and sys/, without the last slash.
inline CgroupLimits cgroup_limits(const std::string& root = "") {
  CgroupLimits limits;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    for (const std::string controller : {"", "cpu", "memory"}) {
      if (("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
      // A limit on any ancestor binds too. In a container the top folder is the group itself.
      const std::string top = root + "/sys/fs/cgroup/" + controller;
      tighten(limits, top);
      for (auto end = path.size(); end > 1 && end != path.npos; end = path.rfind('/', end - 1))
        tighten(limits, top + path.substr(0, end));
    }
  }
  return limits;
}

}  // namespace specgcn
