/* What the readers of detectors' messages share. Errors are worded as in net/detector.h. */
#pragma once

#include "job/json.h"
#include "net/detector.h"

/* The JSON object in a part, for the caller to release. */
JsonObject *sino_part_parse(const GPtrArray *parts, guint index, SinoError *error);

/* A detector reports 0 for what it was never told. This makes that NaN. */
double sino_if_positive(double value);

void sino_news_set_series(SinoNews *news, double number);
bool sino_news_set_number(SinoNews *news, double number, SinoError *error);
/* The first axis that turns gives the angles. */
void sino_news_offer_axis(SinoNews *news, double start_deg, double step_deg);

/* Sets the rows and the columns of an image that has its type. */
bool sino_image_set_shape(SinoImage *image, double rows, double columns, SinoError *error);

/* Sets the type and the shape from the members "type", such as "uint16", and "shape". */
bool sino_image_describe(SinoImage *image, JsonObject *header, bool is_width_first,
                         SinoError *error);

/* Refuses the wrong lengths that can be seen without unpacking. */
bool sino_image_check(const SinoImage *image, SinoError *error);

/* The part of sino_eiger_read() for stream version 2. */
bool sino_eiger_read_cbor(GBytes *message, SinoNews *news, SinoError *error);
