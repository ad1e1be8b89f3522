//go:build !unix

package files

import "os"

// MatchOwner does nothing where new files take their folder's permissions.
func MatchOwner(*os.File, string) error { return nil }
