//! The weather server on the official Rust SDK. Given a port, it serves HTTP.

use rmcp::{
    Json, Peer, RoleServer, ServerHandler, ServiceExt,
    handler::server::wrapper::Parameters,
    model::{CallToolResult, ContentBlock, ProgressNotificationParam, RequestMetaObject},
    schemars::{self, JsonSchema},
    tool, tool_handler, tool_router,
    transport::{
        StreamableHttpService, stdio, streamable_http_server::session::local::LocalSessionManager,
    },
};
use serde::{Deserialize, Serialize};

const RADAR_PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

#[derive(Deserialize, JsonSchema)]
struct Place {
    /// The city's name
    city: String,
    /// Its two-letter country code
    country: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct ForecastRequest {
    /// Where to forecast for
    place: Place,
    /// How many days; one by default
    days: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Day {
    day: u32,
    city: String,
    high: f64,
}

struct Weather;

#[tool_router]
impl Weather {
    /// Get the high temperature of each coming day.
    #[tool(annotations(read_only_hint = true))]
    fn forecast(
        &self,
        Parameters(ForecastRequest { place, days }): Parameters<ForecastRequest>,
    ) -> Result<Json<Vec<Day>>, String> {
        if place.city == "Atlantis" {
            return Err(format!("No station in {}", place.city));
        }
        let city = match place.country {
            Some(country) => format!("{}, {country}", place.city),
            None => place.city,
        };
        let days = (1..=days.unwrap_or(1)).map(|day| Day {
            day,
            city: city.clone(),
            high: 20.5 + f64::from(day),
        });
        Ok(Json(days.collect()))
    }

    /// Poll every station, which takes a while.
    #[tool(annotations(read_only_hint = true))]
    async fn survey(&self, meta: RequestMetaObject, client: Peer<RoleServer>) -> String {
        if let Some(token) = meta.get_progress_token() {
            for station in 1..=3 {
                let progress = ProgressNotificationParam::new(token.clone(), f64::from(station));
                let _ = client.notify_progress(progress.with_total(3.0)).await;
            }
        }
        "Polled 3 stations".into()
    }

    /// Get the latest radar picture.
    #[tool(annotations(read_only_hint = true))]
    fn radar(&self) -> CallToolResult {
        CallToolResult::success(vec![ContentBlock::image(RADAR_PNG, "image/png")])
    }
}

#[tool_handler(name = "weather", version = "1.0.0")]
impl ServerHandler for Weather {}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let Some(port) = std::env::args().nth(1) else {
        Weather.serve(stdio()).await?.waiting().await?;
        return Ok(());
    };
    let service: StreamableHttpService<Weather, LocalSessionManager> =
        StreamableHttpService::new(|| Ok(Weather), Default::default(), Default::default());
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await?;
    Ok(())
}
