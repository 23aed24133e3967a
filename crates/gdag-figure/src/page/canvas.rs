//! One surface for both formats, so that each figure is written and compiled once.

use std::io;

use plotters::prelude::{BitMapBackend, SVGBackend};
use plotters_backend::{BackendColor, BackendCoord, BackendStyle, BackendTextStyle};
use plotters_backend::{DrawingBackend, DrawingErrorKind};

/// What a figure is drawn on.
pub enum Canvas<'a> {
    /// For a PNG file.
    Pixels(BitMapBackend<'a>),
    /// For an SVG file.
    Shapes(SVGBackend<'a>),
}

type Drawn<T = ()> = Result<T, DrawingErrorKind<io::Error>>;

/// Calls a method of whichever back end `$canvas` holds.
macro_rules! on_either {
    ($canvas:expr, $($call:tt)*) => {
        match $canvas {
            Canvas::Pixels(own) => own.$($call)*.map_err(failure),
            Canvas::Shapes(own) => own.$($call)*.map_err(failure),
        }
    };
}

fn failure(error: impl ToString) -> DrawingErrorKind<io::Error> {
    DrawingErrorKind::DrawingError(io::Error::other(error.to_string()))
}

impl DrawingBackend for Canvas<'_> {
    type ErrorType = io::Error;

    fn get_size(&self) -> (u32, u32) {
        match self {
            Self::Pixels(own) => own.get_size(),
            Self::Shapes(own) => own.get_size(),
        }
    }

    fn ensure_prepared(&mut self) -> Drawn {
        on_either!(self, ensure_prepared())
    }

    fn present(&mut self) -> Drawn {
        on_either!(self, present())
    }

    fn draw_pixel(&mut self, at: BackendCoord, colour: BackendColor) -> Drawn {
        on_either!(self, draw_pixel(at, colour))
    }

    fn draw_line<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        style: &S,
    ) -> Drawn {
        on_either!(self, draw_line(from, to, style))
    }

    fn draw_rect<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        style: &S,
        fill: bool,
    ) -> Drawn {
        on_either!(self, draw_rect(from, to, style, fill))
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        path: I,
        style: &S,
    ) -> Drawn {
        on_either!(self, draw_path(path, style))
    }

    fn draw_circle<S: BackendStyle>(
        &mut self,
        centre: BackendCoord,
        radius: u32,
        style: &S,
        fill: bool,
    ) -> Drawn {
        on_either!(self, draw_circle(centre, radius, style, fill))
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        corners: I,
        style: &S,
    ) -> Drawn {
        on_either!(self, fill_polygon(corners, style))
    }

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, at: BackendCoord) -> Drawn {
        on_either!(self, draw_text(text, style, at))
    }
}
