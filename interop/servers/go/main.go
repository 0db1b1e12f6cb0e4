// The weather server on the official Go SDK. Given a port, it serves HTTP.
package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const radarPNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

type Place struct {
	City    string  `json:"city" jsonschema:"The city's name"`
	Country *string `json:"country,omitempty" jsonschema:"Its two-letter country code"`
}

type ForecastRequest struct {
	Place Place `json:"place" jsonschema:"Where to forecast for"`
	Days  int   `json:"days,omitempty" jsonschema:"How many days; one by default"`
}

type Day struct {
	Day  int     `json:"day"`
	City string  `json:"city"`
	High float64 `json:"high"`
}

func forecast(_ context.Context, _ *mcp.CallToolRequest, in ForecastRequest) (*mcp.CallToolResult, []Day, error) {
	city := in.Place.City
	if city == "Atlantis" {
		return nil, nil, fmt.Errorf("No station in %s", city)
	}
	if in.Place.Country != nil {
		city += ", " + *in.Place.Country
	}
	var days []Day
	for day := 1; day <= max(in.Days, 1); day++ {
		days = append(days, Day{Day: day, City: city, High: 20.5 + float64(day)})
	}
	return nil, days, nil
}

func survey(ctx context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
	if token := req.Params.GetProgressToken(); token != nil {
		for station := 1.0; station <= 3; station++ {
			req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: station, Total: 3})
		}
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Polled 3 stations"}}}, nil, nil
}

func radar(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
	png, err := base64.StdEncoding.DecodeString(radarPNG)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{Data: png, MIMEType: "image/png"}}}, nil, err
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "weather", Version: "1.0.0"}, nil)
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true}
	mcp.AddTool(server, &mcp.Tool{Name: "forecast", Description: "Get the high temperature of each coming day.", Annotations: readOnly}, forecast)
	mcp.AddTool(server, &mcp.Tool{Name: "survey", Description: "Poll every station, which takes a while.", Annotations: readOnly}, survey)
	mcp.AddTool(server, &mcp.Tool{Name: "radar", Description: "Get the latest radar picture.", Annotations: readOnly}, radar)

	if len(os.Args) > 1 {
		handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], handler))
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
