// Posts standard input to a URL, and prints the response.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	request, err := http.NewRequest("POST", os.Args[1], os.Stdin)
	check(err)
	request.Header.Set("Authorization", "Bearer "+os.Getenv("API_KEY"))
	response, err := http.DefaultClient.Do(request)
	check(err)
	_, err = io.Copy(os.Stdout, response.Body)
	check(err)
}
