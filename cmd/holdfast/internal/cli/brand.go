package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"holdfast/static"
)

// maxLogo is far above what a picture shown at 32 pixels needs.
const maxLogo = 1 << 20

// logoTypes gives the content type that each ending must hold. Go cannot detect an SVG's.
var logoTypes = map[string]string{
	".svg":  "",
	".png":  "image/png",
	".jpg":  "image/jpeg",
	".jpeg": "image/jpeg",
	".webp": "image/webp",
}

// readLogo refuses what is not a picture, since every visitor can fetch it.
func readLogo(path string) (*static.File, error) {
	extension := strings.ToLower(filepath.Ext(path))
	if _, known := logoTypes[extension]; !known {
		return nil, fmt.Errorf("%s does not end in .svg, .png, .jpg or .webp", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	picture, err := io.ReadAll(io.LimitReader(file, maxLogo+1))
	switch {
	case err != nil:
		return nil, err
	case len(picture) > maxLogo:
		return nil, fmt.Errorf("%s is over 1 MB: save a smaller picture", path)
	case !holdsPicture(picture, extension):
		return nil, fmt.Errorf("%s does not hold a %s picture: save it again in that format", path, extension)
	}
	return static.NewFile("logo"+extension, picture), nil
}

// holdsPicture reports whether a file's content is in the format that its ending names.
func holdsPicture(content []byte, extension string) bool {
	if extension == ".svg" {
		return strings.Contains(string(content), "<svg")
	}
	return http.DetectContentType(content) == logoTypes[extension]
}

// checkLink refuses a setting that is neither empty, a web address nor of one of the other schemes.
func checkLink(key, address string, otherSchemes ...string) error {
	if address == "" {
		return nil
	}
	link, err := url.Parse(address)
	if err == nil {
		isPage := (link.Scheme == "https" || link.Scheme == "http") && link.Host != ""
		isOther := slices.Contains(otherSchemes, link.Scheme) && link.Opaque != ""
		if isPage || isOther {
			return nil
		}
	}
	return fmt.Errorf("%s is %q: write a whole address, such as https://example.com/page", key, address)
}
