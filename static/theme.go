package static

import (
	"encoding/hex"
	"fmt"
	"math"
	"strings"
)

type colour [3]float64 // sRGB, 0 to 255

var (
	black = colour{0, 0, 0}
	white = colour{255, 255, 255}

	// The backgrounds in app.css on which an accent is hardest to read.
	darkestLight = colour{0xe6, 0xe6, 0xe2}
	lightestDark = colour{0x2c, 0x36, 0x37}
)

// readable is WCAG's AA contrast for text.
const readable = 4.5

// Theme returns a stylesheet that sets the accent to a colour such as "#0b6b63",
// darkened for the light scheme and lightened for the dark one as far as
// readable text needs.
func Theme(accent string) (*File, error) {
	c, err := parseColour(accent)
	if err != nil {
		return nil, err
	}
	css := fmt.Sprintf(":root{--accent:%s}\n@media screen and (prefers-color-scheme:dark){:root{--accent:%s}}\n",
		c.readableOn(darkestLight, black), c.readableOn(lightestDark, white))
	return NewFile("theme.css", []byte(css)), nil
}

func parseColour(s string) (colour, error) {
	digits := strings.TrimPrefix(strings.TrimSpace(s), "#")
	if len(digits) == 3 {
		digits = string([]byte{digits[0], digits[0], digits[1], digits[1], digits[2], digits[2]})
	}
	b, err := hex.DecodeString(digits)
	if err != nil || len(b) != 3 {
		return colour{}, fmt.Errorf("%q is not a hex colour; write one like #0b6b63", s)
	}
	return colour{float64(b[0]), float64(b[1]), float64(b[2])}, nil
}

func (c colour) String() string {
	return fmt.Sprintf("#%02x%02x%02x", int(c[0]), int(c[1]), int(c[2]))
}

func (c colour) readableOn(background, towards colour) colour {
	for percent := range 100 {
		var mixed colour
		for i := range c {
			mixed[i] = math.Round(c[i] + (towards[i]-c[i])*float64(percent)/100)
		}
		if contrast(mixed, background) >= readable {
			return mixed
		}
	}
	return towards
}

func contrast(a, b colour) float64 {
	x, y := a.luminance()+0.05, b.luminance()+0.05
	return max(x, y) / min(x, y)
}

// luminance is relative luminance as WCAG 2 defines it.
func (c colour) luminance() (sum float64) {
	for i, weight := range [3]float64{0.2126, 0.7152, 0.0722} {
		if v := c[i] / 255; v <= 0.04045 {
			sum += weight * v / 12.92
		} else {
			sum += weight * math.Pow((v+0.055)/1.055, 2.4)
		}
	}
	return sum
}
