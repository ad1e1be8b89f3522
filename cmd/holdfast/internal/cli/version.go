package cli

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker in the archives that make dist builds.
var release string

// version names the release and the commit that the program was built from.
func version() string {
	commit, edited := "unknown", ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch {
			case setting.Key == "vcs.revision":
				commit = setting.Value
			case setting.Key == "vcs.modified" && setting.Value == "true":
				edited = ", edited"
			}
		}
	}
	return cmp.Or(release, "development") + " (commit " + commit + edited + ")"
}
