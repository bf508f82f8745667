using System.Collections;
using System.Collections.Generic;
using UnityEngine;
using UnityEngine.XR;

namespace EyetrackVR
{
    /// <summary>Shows a run of targets for a calibration or a validation, and tells Capture where each was and when.</summary>
    sealed class RunStep : Step
    {
        const float FindS = 1;  // for the wearer to find the first target
        const float SettleS = 0.3f, SampleStepS = 0.035f;  // as in hmd-eyes' default settings
        const int FewestSamples = 5;  // a target stays for longer when the frame rate breaks down
        const float LeastAspect = 0.4f, MostAspect = 3f;  // what Capture accepts

        readonly Vector3[] targetsM;
        Dictionary<string, object> scores;
        bool started;
        float aspect;

        public RunStep(EyeSession session, SessionStep kind, Vector3[] targetsM) : base(session, kind)
        {
            this.targetsM = (Vector3[])targetsM.Clone();
        }

        protected override IEnumerable Perform()
        {
            if (targetsM.Length > 0)
                session.ShowTarget(targetsM[0]);
            foreach (object frame in Wait(FindS))
                yield return frame;
            aspect = CameraAspect();
            var start = new Dictionary<string, object>
            {
                ["aspect"] = aspect,
                ["validation"] = Result.Step == SessionStep.Validate,
                ["target_count"] = targetsM.Length,
            };
            AddEyePositions(start);
            Link.Record("calibration.should_start", start);
            started = true;
            foreach (Vector3 targetM in targetsM)
            {
                foreach (object frame in Show(targetM))
                    yield return frame;
            }
            session.HideTarget();
            Stop(aborted: false);
        }

        protected override void Withdraw()
        {
            if (started)
                Stop(aborted: true);
        }

        protected override void ReadAnswer(string subject, Dictionary<string, object> fields)
        {
            if (subject == "eyetrack_vr.validation.result")
                scores = fields;
            else if (subject == "calibration.failed")
                EndRefused(fields);
            else if (subject == "calibration.successful")
            {
                object errorDeg = Fields.At(scores, "overall", "combined", "accuracy_deg") ?? Fields.At(fields, "error_deg");
                Result.ErrorDeg = (float)Fields.Number(errorDeg);
                Result.Poor = true.Equals(Fields.At(fields, "poor"));
                End(true, answer: scores ?? fields);
            }
        }

        IEnumerable Show(Vector3 targetM)
        {
            session.ShowTarget(targetM);
            float endS = Time.realtimeSinceStartup + session.secondsPerTarget;
            float[] sentMm = Millimetres(new Vector3(targetM.x, targetM.y / aspect, targetM.z));
            var samples = new List<object>();
            for (float waitS = SettleS; Time.realtimeSinceStartup < endS || samples.Count < FewestSamples; waitS = SampleStepS)
            {
                foreach (object frame in Wait(waitS))
                    yield return frame;
                samples.Add(new Dictionary<string, object> { ["mm_pos"] = sentMm, ["timestamp"] = Link.NowS });
            }
            Link.Record("calibration.add_ref_data", new Dictionary<string, object> { ["ref_data"] = samples.ToArray() });
        }

        void Stop(bool aborted) => Link.Record("calibration.should_stop", new Dictionary<string, object> { ["aborted"] = aborted });

        // y is divided by it as hmd-eyes does. The profile keeps the ratio, for later runs by hmd-eyes, which sends none.
        float CameraAspect()
        {
            var camera = Link.Head.GetComponent<Camera>();
            return camera != null && camera.aspect > LeastAspect && camera.aspect < MostAspect ? camera.aspect : 1;
        }

        // Where Unity renders each eye's picture from. Without a headset Capture assumes a typical pair.
        static void AddEyePositions(Dictionary<string, object> start)
        {
            InputDevice headset = InputDevices.GetDeviceAtXRNode(XRNode.Head);
            Vector3 right, left, centre;
            Quaternion rotation;
            if (headset.TryGetFeatureValue(CommonUsages.rightEyePosition, out right)
                && headset.TryGetFeatureValue(CommonUsages.leftEyePosition, out left)
                && headset.TryGetFeatureValue(CommonUsages.centerEyePosition, out centre)
                && headset.TryGetFeatureValue(CommonUsages.centerEyeRotation, out rotation))
            {
                start["translation_eye0"] = Millimetres(Quaternion.Inverse(rotation) * (right - centre));
                start["translation_eye1"] = Millimetres(Quaternion.Inverse(rotation) * (left - centre));
            }
        }
    }
}
