// Command notices prints the licence notices of all that is compiled into holdfast. Run it from
// the top of the repository; the scripts that build archives and images do.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
)

func main() {
	platform := flag.String("platform", runtime.GOOS+"/"+runtime.GOARCH, "the system that the program is built for")
	flag.Parse()
	goos, goarch, _ := strings.Cut(*platform, "/")
	text, err := notices("./cmd/holdfast", goos, goarch)
	if err == nil {
		_, err = os.Stdout.WriteString(text)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "notices:", err)
		os.Exit(1)
	}
}
